"""JPEG lossless, decoded in a child process: only GDCM reads it, and a damaged file can make GDCM abort."""

import io
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from scanworthy.errors import InputError, damage
from scanworthy.images.dicom_header import read_dataset


def decode_in_child(path: Path) -> Iterator[np.ndarray]:
    command = [sys.executable, "-P", "-m", __name__, str(path.absolute())]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        assert child.stdout is not None
        while size := child.stdout.read(8):
            yield np.load(io.BytesIO(child.stdout.read(int.from_bytes(size))))
    if child.returncode:
        raise InputError(path, damage("its pixels cannot be decoded"))


def _send_frames(path: str) -> None:
    from pydicom.pixels import iter_pixels

    with os.fdopen(os.dup(1), "wb") as parent:
        os.dup2(2, 1)  # What the decoder prints must not reach the parent.
        for array in iter_pixels(read_dataset(Path(path)), decoding_plugin="gdcm"):
            np.save(buffer := io.BytesIO(), array)
            parent.write(buffer.tell().to_bytes(8) + buffer.getvalue())


if __name__ == "__main__":
    _send_frames(sys.argv[1])
