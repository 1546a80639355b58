"""A cohort's results follow its scans through whatever happens to their files."""

import hashlib
import json
import os
import shutil
from pathlib import Path

import nibabel as nib
import pytest
from builders import read_rows

from scanworthy import cli


@pytest.fixture
def scan(tmp_path, head, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := Path("raw/sub-1/anat")).mkdir(parents=True)
    Path("raw/dataset_description.json").write_text("{}")
    nib.save(head, folder / "sub-1_T1w.nii.gz")
    return folder / "sub-1_T1w.nii.gz"


def check(run, *inputs):
    printed = run("mri", "check", *inputs, "--out", "qc", "--maps", "--jobs", 1)[1].err
    return read_rows(Path("qc/scans.tsv")), printed


def outputs():
    return sorted(Path("qc/scan-reports").glob("*/*"))


def test_a_move_a_touch_or_another_spelling_redoes_nothing(run, scan):
    (first,), files = check(run, "raw")[0], outputs()
    digest = hashlib.sha256(scan.read_bytes()).hexdigest()
    assert first["scan_id"] == hashlib.sha256(digest.encode()).hexdigest()[:16]
    os.utime(scan, (0, 0))
    shutil.copytree("raw", "moved")
    shutil.rmtree("raw")
    (row,), printed = check(run, "moved", "qc/../moved", ".")
    assert "1 of 1 were done before" in printed
    assert (row | {"path": first["path"]}, outputs()) == (first, files)
    assert f">{row['path']}<" in Path("qc", row["report"]).read_text()


def test_a_renamed_or_changed_scan_leaves_no_old_page(run, scan, head):
    (first,), count = check(run, "raw")[0], len(outputs())
    scan = scan.rename(scan.with_name("脳" * 80 + ".nii.gz"))
    assert check(run, "raw")[0][0]["scan_id"] == first["scan_id"]
    assert [file.parent.name[0] for file in outputs()] == ["脳"] * count
    nib.save(head.slicer[::-1], scan)
    assert check(run, "raw")[0][0]["scan_id"] != first["scan_id"]
    assert len(outputs()) == count


def test_copies_of_one_scan_each_get_a_row_and_a_page(run, scan):
    shutil.copytree("raw", "copy")
    one, other = check(run, "raw", "copy")[0]
    assert (one["scan_id"] == other["scan_id"], one["report"] == other["report"]) == (True, False)


def annexed(scan):
    scan.rename(content := Path(f"MD5E-s1--{'0' * 32}.nii.gz").absolute())
    scan.symlink_to(content)
    return content


def test_a_scan_that_is_dropped_keeps_its_results(run, scan):
    content = annexed(scan)
    rows, files = check(run, "raw")[0], outputs()
    content.unlink()
    assert (check(run, "raw")[0], outputs()) == (rows, files)
    Path("raw").rename("moved")
    assert check(run, "moved")[0][0]["quality"] == rows[0]["quality"]
    Path("moved").rename("raw")
    scan.unlink()
    scan.write_text("/annex/objects/SHA256E-s1--0.nii.gz")
    assert ("datalad get" in check(run, "raw")[0][0]["reason"], outputs()) == (True, files)


def test_files_that_are_passed_over_are_counted_and_likely_scans_named(run, scan):
    Path("raw/head.mnc").touch()
    printed = check(run, "raw")[1]
    assert "2 files of other kinds were passed over" in printed
    assert ("head.mnc" in printed, "dataset_description" in printed) == (True, False)


def test_the_bids_group_level_needs_only_the_derivatives(run, scan):
    Path("raw/participants.tsv").write_text("nobody\n")
    status, printed = run("raw", "qc", "participant", "--skip_bids_validator", main=cli.bids_main)
    assert (status, "listed without this table" in printed.err) == (0, True)
    rows = read_rows(Path("qc/scans.tsv"))
    Path("qc/dataset_description.json").write_text(json.dumps({"Name": "Ours"}))
    shutil.rmtree("raw")
    shutil.rmtree("qc/.records")
    Path("qc/scans.tsv").unlink()
    assert run("raw", "qc", "group", main=cli.bids_main)[0] == 0
    assert read_rows(Path("qc/scans.tsv")) == rows


def test_simulate_replaces_only_what_it_wrote(run, scan):
    shutil.copy(scan, "mine.nii.gz")
    statuses = [
        run("mri", "simulate", scan, out, "--artefact", "blur=1")[0] for out in ("a.nii", "a.nii", "mine.nii.gz")
    ]
    assert (statuses, Path("mine.nii.gz").read_bytes()) == ([0, 0, 2], scan.read_bytes())


def test_an_edited_map_is_neither_replaced_nor_deleted(run, scan):
    check(run, "raw")
    (edited := next(file for file in outputs() if "probseg" in file.name)).write_text("corrected")
    outputs()[0].unlink()
    assert "has been edited" in check(run, "raw")[0][0]["reason"]
    scan.rename(scan.with_name("other.nii.gz"))
    assert check(run, "raw")[0][0]["verdict"] != "error"
    assert [file.read_text() for file in edited.parent.iterdir()] == ["corrected"]


def test_bids_leaves_another_tools_map_alone(run, scan):
    (theirs := Path("qc/sub-1/anat/sub-1_label-GM_probseg.nii.gz")).parent.mkdir(parents=True)
    theirs.write_text("theirs")
    assert (run("raw", "qc", "participant", main=cli.bids_main)[0], theirs.read_text()) == (1, "theirs")
