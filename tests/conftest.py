import os
import sys

import nibabel as nib
import numpy as np
import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from scanworthy import cli
from scanworthy.workflows.demo import SAMPLE


@pytest.fixture(scope="session")
def colin():
    image = nib.load(SAMPLE)
    return nib.Nifti1Image(image.get_fdata(dtype=np.float32), image.affine)


@pytest.fixture(scope="session")
def head(colin):
    """Colin27 at 2 mm."""
    return colin.slicer[::2, ::2, ::2]


@pytest.fixture
def run(monkeypatch, capsys):
    """Run the command line; returns its exit status and what it printed."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["scanworthy", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code or 0, capsys.readouterr()

    return run
