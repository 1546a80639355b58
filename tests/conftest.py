import os
import sys

import nibabel as nib
import numpy as np
import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["OMP_NUM_THREADS"] = "1"  # For pytest's workers, which have a core each.

from scanworthy import cli
from scanworthy.mri.cohort.demo import SAMPLE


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

    def run(*arguments, main=cli.main):
        monkeypatch.setattr(sys, "argv", ["scanworthy", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code or 0, capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """A small timm model with random weights, in a local folder, so that no test needs a download."""
    import timm
    import torch
    from timm.models._hub import save_for_hf

    folder = tmp_path_factory.mktemp("encoder")
    torch.manual_seed(0)
    network = timm.create_model("test_efficientnet")
    for _ in range(30):  # Batch norm needs statistics.
        network(torch.randn(2, 3, 64, 64))
    save_for_hf(network, folder, safe_serialization=True)
    return folder


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["SCANWORTHY_CACHE"] = str(tmp_path_factory.mktemp("cache"))
