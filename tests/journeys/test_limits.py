import gzip
import struct
import subprocess
import sys
import zlib

import nibabel as nib
import numpy as np
import pytest

CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (1500 * 2**20,) * 2)
from scanworthy.cli import main
main()
"""


def volume(path):
    header = nib.Nifti1Image(np.zeros((2, 2, 2), np.float32), np.eye(4)).header
    header["dim"][1:4] = 3000
    path.write_bytes(gzip.compress(header.binaryblock + bytes(10**6)))
    return "mri", "check", path, "--out", path.with_name("out")


def picture(path):
    chunks = (b"IHDR" + struct.pack(">IIBBBBB", 12000, 12000, 16, 6, 0, 0, 0), b"IDAT")
    packed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(packed))
    return "fetal", "check", path, "--out", path.with_name("out")


def table(path):
    path.write_text("better,worse\n" + "a,b\n" * 10_000_000)
    return "rank", "scale", path, "--out", path.with_name("out.csv")


@pytest.mark.parametrize(("write", "name"), [(volume, "a.nii.gz"), (picture, "a.png"), (table, "a.csv")])
def test_what_is_too_large_is_refused_under_a_memory_cap(tmp_path, write, name):
    done = subprocess.run([sys.executable, "-c", CAPPED, *write(tmp_path / name)], capture_output=True, text=True)
    assert done.returncode in (1, 2)
    assert f"{name}: " in done.stderr
    assert "above the limit" in done.stderr
