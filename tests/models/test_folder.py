import json
import shutil
from pathlib import Path

import pytest

from scanworthy.errors import InputError
from scanworthy.models.folder import SHIPPED
from scanworthy.mri import Model


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(SHIPPED / "brain-mri", tmp_path / "model"))


def test_the_shipped_model_is_small_and_holds_no_pickle_or_path(folder):
    files = list(folder.iterdir())
    assert sum(file.stat().st_size for file in files) < 15e6
    assert {file.suffix for file in files} <= {".onnx", ".safetensors", ".json", ".csv", ".png", ".md"}
    assert not any(b"site-packages" in file.read_bytes() for file in files)


def test_a_damaged_graph_is_refused(folder):
    (folder / "model.onnx").write_bytes(b"other")
    with pytest.raises(InputError, match="hash"):
        Model.load(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": 99}, "newer"), ({"kind": "x"}, "needs a"), ({"calibration": {}}, "damaged")],
)
def test_another_manifest_is_refused(folder, change, message):
    manifest = folder / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(InputError, match=message):
        Model.load(folder)
