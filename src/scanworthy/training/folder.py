"""Writing a model folder, so that an interruption leaves any earlier model whole."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors.torch import save
from torch import Tensor

from scanworthy import __version__
from scanworthy.errors import InputError
from scanworthy.models.folder import MANIFEST, WEIGHTS, kind_of
from scanworthy.models.migrations import FORMAT_VERSION


def claim(out: Path, kind: str) -> None:
    """Before the work starts: `out` must be new, empty, or an earlier model of this kind."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())) and kind_of(out) != kind:
        raise InputError(out, "This exists and is not an earlier model of this kind; choose another --out.")


@contextmanager
def new_model(
    out: Path, graphs: Mapping[str, bytes], weights: Mapping[str, Tensor], manifest: Mapping[str, Any]
) -> Iterator[Path]:
    """Yield a folder that holds the model, for any further files, and then put it in the place of `out`."""
    out = out.resolve()
    staging, earlier = (out.with_name(f".{out.name}.{os.getpid()}.{role}") for role in ("new", "earlier"))
    files = {**graphs, WEIGHTS: save({name: tensor.contiguous().clone() for name, tensor in weights.items()})}
    hashes = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    whole = {"format_version": FORMAT_VERSION, "scanworthy": __version__, **manifest, "sha256": hashes}
    try:
        staging.mkdir(parents=True)
        for name, data in (files | {MANIFEST: json.dumps(whole, indent=2).encode() + b"\n"}).items():
            (staging / name).write_bytes(data)
        yield staging
        written = {file.name for file in staging.iterdir()}
        if out.exists():
            out.rename(earlier)
        staging.rename(out)
    finally:
        if earlier.exists() and not out.exists():
            earlier.rename(out)
        shutil.rmtree(staging, ignore_errors=True)
    if earlier.exists():
        # What the user keeps in the folder, such as a model card, stays there.
        for kept in (file for file in earlier.iterdir() if file.name not in written):
            kept.rename(out / kept.name)
        shutil.rmtree(earlier)
