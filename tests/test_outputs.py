import shutil

import pytest

from scanworthy.errors import InputError
from scanworthy.images.folders import find_files
from scanworthy.outputs import Outputs


def write(outputs, name, text, **options):
    with outputs.writing(name, **options) as path:
        path.write_text(text)


def test_a_command_replaces_its_own_file_even_after_a_move(tmp_path):
    write(Outputs(tmp_path / "a", "one"), "t.csv", "first")
    write(Outputs(shutil.move(tmp_path / "a", tmp_path / "b"), "one"), "t.csv", "second")
    assert (tmp_path / "b" / "t.csv").read_text() == "second"


def test_another_commands_file_and_an_edited_one_are_left_alone(tmp_path):
    write(own := Outputs(tmp_path, "one"), "t.csv", "result")
    write(own, "edited.csv", "result")
    (tmp_path / "edited.csv").write_text("result, with my notes")
    for outputs, name in ((Outputs(tmp_path, "two"), "t.csv"), (own, "edited.csv")):
        outputs.remove(name)
        with pytest.raises(InputError, match="not an earlier result"):
            outputs.claim(name, b"^result")
        with pytest.raises(InputError):
            write(outputs, name, "new")
        assert (tmp_path / name).read_text().startswith("result")


def test_a_result_of_a_release_that_kept_no_list_is_replaced(tmp_path):
    (tmp_path / "t.csv").write_text("path,score")
    with pytest.raises(InputError):
        (outputs := Outputs(tmp_path, "one")).claim("t.csv", b"^item")
    outputs.claim("t.csv", b"^path,score")
    write(outputs, "t.csv", "new")
    assert (tmp_path / "t.csv").read_text() == "new"


def test_results_and_a_studys_pictures_are_no_inputs(tmp_path):
    write(outputs := Outputs(tmp_path, "one"), "plot.png", "x")
    write(outputs, "copy.png", "x", reusable=True)
    outputs.reserve("sub-*")
    for name in (
        "sub-1/map.nii",
        "study/pictures/a.png",
        "study/study.sqlite",
        "qc/.records/a",
        "qc/scan-reports/m.nii",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert [found.path.name for found in find_files([tmp_path])] == ["copy.png", "study.sqlite"]
