import re
from urllib.parse import unquote

import nibabel as nib
import numpy as np
import pytest
from builders import base_install, read_rows, write_dicom, write_nrrd

from scanworthy.artefacts import ARTEFACTS, CAUSES

ODD_NAME = '<img src=x> "é" #1'


def test_the_demo_needs_no_torch_and_no_network(tmp_path):
    done = base_install("demo", "--out", tmp_path)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    assert str(tmp_path / "index.html") in done.stderr
    rows = {row["path"].split("colin27")[-1]: row for row in read_rows(tmp_path / "scans.tsv")}
    assert rows[".nii.gz"]["verdict"] == "pass"
    for name in ARTEFACTS:
        assert rows[f"_simulated-{name}.nii.gz"]["main_artefact"] == name


def test_training_without_its_extra_gives_the_install_line(tmp_path):
    done = base_install("mri", "train", "scans.csv", "--out", tmp_path)
    assert done.returncode == 2
    assert re.search(r'pip install .*"scanworthy\[train\] @ file://', done.stderr)


def test_a_messy_folder(tmp_path, run, head):
    data, out = tmp_path / "data", tmp_path / "data" / "qc"
    voxels = head.get_fdata(dtype=np.float32)
    for folder in ("a", "b"):
        (data / folder).mkdir(parents=True)
        nib.save(head, data / folder / f"{ODD_NAME}.nii.gz")
    (data / "a" / "cut.nii.gz").write_bytes((data / "a" / f"{ODD_NAME}.nii.gz").read_bytes()[:9000])
    nib.save(nib.Nifti1Image(0 * voxels, head.affine), data / "blank.nii")
    write_nrrd(data / "head.nrrd", voxels, head.affine)
    write_dicom(data / "dicom", voxels, head.affine, SeriesDescription="=1+1")
    (data / "LICENSE").write_text("notes")
    before = {path: path.read_bytes() for path in data.rglob("*") if path.is_file()}

    status, printed = run("mri", "check", data, "--out", out, "--maps")
    assert (status, printed.out) == (1, "")
    rows = read_rows(out / "scans.tsv")
    first, cut, second, blank, dicom, nrrd = rows
    assert (cut["verdict"], cut["quality"], blank["verdict"], blank["gm_ml"]) == (
        "error",
        "n/a",
        "unsupported",
        "n/a",
    )
    assert "truncated" in cut["reason"]
    assert (dicom["path"], dicom["series"]) == (str(data / "dicom"), "1 =1+1")
    assert len({(row["verdict"], row["quality"]) for row in (first, second, dicom, nrrd)}) == 1

    index = (out / "index.html").read_text()
    links = [unquote(link) for link in re.findall(r'href="([^"]*report\.html)"', index)]
    assert sorted(links) == sorted({row["report"] for row in rows})
    assert len(links) == 6
    for page in (index, printed.err, *((out / link).read_text() for link in links)):
        assert not re.search("<img src=x>.*</|Secret|https?://", page)
    for kind in ("label-GM_probseg", *(f"desc-{name}_uncertainty" for name in CAUSES)):
        image = nib.load((out / first["report"]).with_name(f"{ODD_NAME}_{kind}.nii.gz"))
        assert image.shape == head.shape
        np.testing.assert_allclose(image.affine, head.affine)

    run("mri", "check", data, "--out", out, "--no-report")
    assert [row | {"report": "n/a"} for row in rows] == read_rows(out / "scans.tsv")
    assert all(path.read_bytes() == content for path, content in before.items())


def test_somebody_elses_table_is_not_overwritten(tmp_path, run, head):
    nib.save(head, tmp_path / "head.nii")
    (tmp_path / "scans.tsv").write_text("filename\tacq_time\n")
    assert run("mri", "check", tmp_path, "--out", tmp_path)[0] == 2
    assert (tmp_path / "scans.tsv").read_text() == "filename\tacq_time\n"


def test_simulate_keeps_the_grid_and_follows_the_seed(tmp_path, run, head):
    image = head.as_reoriented([[1, -1], [2, 1], [0, 1]])
    nib.save(image, tmp_path / "in.nii.gz")
    made = []
    for index, seed in enumerate((1, 1, 2)):
        made.append(tmp_path / f"{index}.nii.gz")
        options = ["--artefact", "ghosting=0.5", "--artefact", "noise=0.2", "--seed", seed]
        assert run("mri", "simulate", tmp_path / "in.nii.gz", made[-1], *options)[0] == 0
    assert made[0].read_bytes() == made[1].read_bytes() != made[2].read_bytes()
    out = nib.load(made[0])
    np.testing.assert_allclose(out.affine, image.affine)
    assert 0.8 < np.corrcoef(out.get_fdata().ravel(), image.get_fdata().ravel())[0, 1] < 0.999


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["simulate", "in.nii", "in.nii", "--artefact", "noise=0.5"], "never overwritten"),
        (["simulate", "in.nii", "link.nii", "--artefact", "noise=0.5"], "never overwritten"),
        (["simulate", "in.nii", "out.nii", "--artefact", "noise"], "NAME=SEVERITY"),
        (["simulate", "in.nii", "out.png", "--artefact", "noise=0.5"], ".nii.gz"),
        (["check", "missing.nii", "--out", "out"], "missing.nii"),
        (["check", "in.nii", "--out", "in.nii"], "in.nii"),
        (["check", "in.nii", "--out", "out", "--model", "."], "not a model folder"),
    ],
)
def test_a_wrong_call_exits_2_and_changes_nothing(tmp_path, monkeypatch, run, head, arguments, message):
    monkeypatch.chdir(tmp_path)
    nib.save(head, "in.nii")
    (tmp_path / "link.nii").symlink_to("in.nii")
    status, printed = run("mri", *arguments)
    assert status == 2
    assert message in printed.err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.nii", "link.nii"]
    np.testing.assert_array_equal(nib.load("in.nii").dataobj, head.dataobj)
