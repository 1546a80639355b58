import pytest
import torch

from scanworthy.errors import InputError
from scanworthy.training.folder import claim, new_model


def test_an_interrupted_write_leaves_the_earlier_model_whole(tmp_path):
    def write(graph, then=lambda: None):
        with new_model(tmp_path / "m", {"model.onnx": graph}, {"w": torch.ones(1)}, {"kind": "ranker"}):
            then()

    def interrupt():
        raise KeyboardInterrupt

    write(b"first")
    (tmp_path / "m" / "notes.txt").write_text("mine")
    before = {file: file.read_bytes() for file in tmp_path.rglob("*.*")}
    with pytest.raises(KeyboardInterrupt):
        write(b"second", interrupt)
    assert {file: file.read_bytes() for file in tmp_path.rglob("*.*")} == before
    write(b"third")
    assert [(tmp_path / "m" / name).read_bytes() for name in ("model.onnx", "notes.txt")] == [
        b"third",
        b"mine",
    ]
    claim(tmp_path / "m", "ranker")
    with pytest.raises(InputError):
        claim(tmp_path / "m", "brain-mri")
