"""NRRD, with its data attached or detached, through pynrrd."""

import io
import math
from pathlib import Path
from typing import Any

import nrrd
import numpy as np
from isal import igzip

from scanworthy.errors import InputError
from scanworthy.images.volumes.limits import check_affine, check_shape
from scanworthy.images.volumes.volume import Volume

_SIGNS_TO_RAS = {
    "ras": (1, 1, 1),
    "right-anterior-superior": (1, 1, 1),
    "las": (-1, 1, 1),
    "left-anterior-superior": (-1, 1, 1),
    "lps": (-1, -1, 1),
    "left-posterior-superior": (-1, -1, 1),
}
_MM_PER_UNIT = {"m": 1000.0, "cm": 10.0, "um": 0.001, "micron": 0.001, "microns": 0.001}
_WIDEST_VOXEL_BYTES = 8


def read_nrrd(path: Path) -> Volume:
    with path.open("rb") as stream:
        header = nrrd.read_header(stream)
        sizes = header["sizes"].tolist()
        directions = header.get("space directions", np.full((len(sizes), 3), np.nan))
        spatial = np.isfinite(directions).all(axis=1)
        affine = check_affine(_affine(header, directions[spatial]), path)
        shape = tuple(np.compress(spatial, sizes).tolist())
        check_shape((*shape, *np.compress(~spatial, sizes).tolist()), path)
        if header["encoding"] in ("bz2", "bzip2"):
            raise InputError(path, "bzip2 NRRD files are not read; save it with gzip or raw encoding.")
        if header["encoding"] not in ("gz", "gzip"):
            return Volume(nrrd.read_data(header, stream, str(path)).astype(np.float32).reshape(shape), affine)
        # pynrrd inflates without limit, so it is handed the bytes already inflated.
        detached = header.pop("data file", None) or header.pop("datafile", None)
        limit = math.prod(shape) * _WIDEST_VOXEL_BYTES + 4096
        with igzip.open(path.parent / detached if detached else stream) as inflating:
            data = inflating.read(limit)
    if len(data) == limit:
        raise InputError(path, "The file holds far more data than its header says; export it again.")
    voxels = nrrd.read_data(header | {"encoding": "raw"}, io.BytesIO(data))
    return Volume(voxels.astype(np.float32).reshape(shape), affine)


def _affine(header: dict[str, Any], directions: np.ndarray) -> np.ndarray | None:
    signs = _SIGNS_TO_RAS.get(header.get("space", "").lower())
    if signs is None or directions.shape != (3, 3):
        return None
    affine = np.eye(4)
    affine[:3, :3], affine[:3, 3] = directions.T, header.get("space origin", 0)
    scales = [_MM_PER_UNIT.get(unit.lower(), 1.0) for unit in header.get("space units") or ["mm"] * 3]
    return np.diag([*np.multiply(signs, scales), 1]) @ affine
