"""Reading a model folder."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from scanworthy.errors import InputError
from scanworthy.models.migrations import FORMAT_VERSION, migrated

MANIFEST = "manifest.json"
GRAPH = "model.onnx"
WEIGHTS = "weights.safetensors"
SHIPPED = Path(__file__).parent / "shipped"


def read_model(folder: Path, kind: str, *others: str) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The manifest in today's format, and each ONNX graph and any `others` by name, checked by their hashes."""
    try:
        with using_manifest(folder):
            manifest = json.loads((folder / MANIFEST).read_bytes())
            if manifest["format_version"] > FORMAT_VERSION:
                raise InputError(folder, "This model is from a newer scanworthy; upgrade to use it.")
            if manifest["kind"] != kind:
                raise InputError(folder, f"This is a {manifest['kind']} model, and the job needs a {kind} model.")
            graphs = {name: (folder / name).read_bytes() for name in (*_graph_names(manifest), *others)}
            for name, graph in graphs.items():
                if hashlib.sha256(graph).hexdigest() != manifest["sha256"][name]:
                    raise InputError(folder, f"{name} does not match its hash; copy the model again.")
            manifest = migrated(manifest)
    except OSError as error:
        raise InputError(folder, f"This is not a model folder: {error.filename} cannot be read.") from error
    return manifest, graphs


def _graph_names(manifest: dict[str, Any]) -> set[str]:
    return {GRAPH, *(Path(name).name for name in manifest["sha256"] if name.endswith(".onnx"))}


def fingerprint(folder: Path, kind: str) -> str:
    """Changes with a model's graphs or its calibration. A damaged model is refused."""
    return hashlib.sha256(json.dumps(read_model(folder, kind)[0]).encode()).hexdigest()


def kind_of(folder: Path) -> str | None:
    """None for anything that is not one of our model folders."""
    try:
        return json.loads((folder / MANIFEST).read_bytes())["kind"]
    except OSError, ValueError, KeyError, TypeError:
        return None


@contextmanager
def using_manifest(folder: str | PathLike[str]) -> Iterator[None]:
    """Report a manifest that cannot be parsed, or that lacks what is looked up in it."""
    try:
        yield
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
        raise InputError(folder, f"{MANIFEST} is damaged ({error}); copy the model again.") from error
