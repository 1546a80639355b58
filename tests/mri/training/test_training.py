import json
from dataclasses import replace
from types import SimpleNamespace

import nibabel as nib
import numpy as np
import pytest
import torch
from builders import read_rows
from PIL import Image

from scanworthy import mri
from scanworthy.artefacts import ARTEFACTS
from scanworthy.errors import InputError
from scanworthy.images.volumes.volume import Volume
from scanworthy.models.folder import SHIPPED
from scanworthy.mri import Model
from scanworthy.mri.gpu_runtime import load_on_device
from scanworthy.mri.observe import observe
from scanworthy.mri.tissues import COARSEST_VOXEL
from scanworthy.mri.training import package
from scanworthy.mri.training.calibration.grades import calibrate_grades
from scanworthy.mri.training.calibration.trials import Bench
from scanworthy.mri.training.decoupling import Decoupling
from scanworthy.mri.training.examples import Example
from scanworthy.mri.training.recipes import RECIPES
from scanworthy.mri.training.samples import Sampler
from scanworthy.mri.training.scans import load_scans, own_spacing_mm
from scanworthy.tables.reading import read_table
from scanworthy.tables.splits import split_rows


@pytest.fixture
def table(tmp_path, head):
    small = head.slicer[23:67, 30:78, 28:72]
    labels = np.digitize(small.get_fdata(), [20, 60, 100]).astype(np.uint8)
    for index in range(3):
        nib.save(small, tmp_path / f"image{index}.nii")
        nib.save(nib.Nifti1Image(labels, small.affine), tmp_path / f"label{index}.nii")
    (tmp_path / "scans.csv").write_text("image,label\n" + "".join(f"image{i}.nii,label{i}.nii\n" for i in range(3)))
    return tmp_path / "scans.csv"


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_a_short_run_writes_a_model_that_checks_scans(table, tmp_path, run, monkeypatch, recipe):
    monkeypatch.setitem(RECIPES, recipe, replace(RECIPES[recipe], patch_size=32))
    out = tmp_path / "model"
    status, printed = run("mri", "train", table, "--out", out, "--recipe", recipe, "--steps", 1)
    assert status == 0, printed.err
    stages = ["task", *(f"teacher-{name}" for name in ARTEFACTS), "student", "grader", "surveyor"]
    assert [row["stage"] for row in read_rows(out / "learning-curves.csv")] == stages
    assert json.loads((out / "manifest.json").read_text())["training"]["scans"] == 2

    volume = Volume(nib.load(tmp_path / "image0.nii").get_fdata(dtype=np.float32), np.diag([2, 2, 2, 1]))
    in_onnx, in_torch = (
        observe(model.assess.__self__.surveyor, model.assess.__self__.grader, volume)
        for model in (Model.load(out), load_on_device(out, "cpu"))
    )
    np.testing.assert_allclose(in_torch.grades.severities, in_onnx.grades.severities, atol=1e-3)
    np.testing.assert_allclose(in_torch.survey.top, in_onnx.survey.top, atol=1e-3)
    assert run("mri", "check", tmp_path / "image0.nii", "--model", out, "--out", tmp_path / "checked")[0] == 0
    status, printed = run("mri", "train", table, "--out", tmp_path)
    assert status == 2
    assert "is not an earlier model" in printed.err


def test_fine_tuning_keeps_what_its_parent_saw_and_never_reads_test_rows(table, tmp_path, run, monkeypatch, head):
    monkeypatch.setitem(RECIPES, "default", replace(RECIPES["default"], patch_size=32))
    Image.fromarray(head.get_fdata()[:, :, 45].astype(np.uint8)).save(tmp_path / "slice.png")
    Image.fromarray(head.get_fdata()[:, :, 50].astype(np.uint8)).save(tmp_path / "other.png")
    (tmp_path / "unread.nii").write_text("not a scan")
    (tmp_path / "more.csv").write_text(
        "image,contrast,pixel_mm,split\nslice.png,PD,2,train\nother.png,T1w,2x2,val\nunread.nii,T2w,,test\n"
    )
    (tmp_path / "rated.csv").write_text("image,mean_rating,split\nimage0.nii,3,\nunread.nii,1,test\n")
    options = (
        "--start-from",
        SHIPPED / "brain-mri",
        "--more-scans",
        tmp_path / "more.csv",
        "--ratings",
        tmp_path / "rated.csv",
    )
    status, printed = run("mri", "train", table, "--out", tmp_path / "model", "--steps", 1, *options)
    assert status == 0, printed.err
    parent, child = (
        json.loads((folder / "manifest.json").read_text())["seen"]
        for folder in (SHIPPED / "brain-mri", tmp_path / "model")
    )
    assert {kind: len(set(child[kind].split()) - set(parent[kind].split())) for kind in parent} == {
        "labels": 1,
        "ratings": 0,
        "images": 3,
    }
    assert all(set(parent[kind].split()) <= set(child[kind].split()) for kind in parent)
    assert mri.check(head, model=tmp_path / "model").contrast == "T1w"


MISFITS = {
    "voxels and the image": lambda label: label.slicer[1:],
    "size or position": lambda label: nib.Nifti1Image(label.get_fdata(), label.affine + np.eye(4, k=3) * 8),
    "whole numbers": lambda label: nib.Nifti1Image(label.get_fdata() * 0.7, label.affine),
    "no voxel labelled 2": lambda label: nib.Nifti1Image(label.get_fdata() * 5, label.affine),
}


@pytest.mark.parametrize("finding", MISFITS)
def test_a_label_map_that_does_not_fit_is_refused_by_name_before_training(table, tmp_path, run, finding):
    nib.save(MISFITS[finding](nib.load(tmp_path / "label0.nii")), tmp_path / "label1.nii")
    status, printed = run("mri", "train", table, "--out", tmp_path / "model")
    assert status == 2
    assert "label1.nii does not fit" in printed.err
    assert finding in printed.err
    assert not list(tmp_path.glob("model*"))


def split(tmp_path, patients, splits, hold_out=()):
    lines = ["image,label,patient,split"]
    for index, cells in enumerate(zip(patients, splits, strict=True)):
        (tmp_path / str(index)).touch()
        lines.append(f"{index},{index},{','.join(cells)}")
    (tmp_path / "t.csv").write_text("\n".join(lines))
    parts = split_rows(read_table(tmp_path / "t.csv", ("image",)), tmp_path / "t.csv", hold_out, 0)
    return ["".join(sorted(row.cells["patient"] for row in part)) for part in parts]


def test_splits_keep_patients_whole_and_held_out_scans_untouched(tmp_path):
    assert split(tmp_path, "abc", ["train", "val", "test"]) == ["a", "b"]
    assert sorted(split(tmp_path, "ababc", ["train"] * 4 + ["val"], ["val"])) == ["aa", "bb"]
    with pytest.raises(InputError, match="Row 4: its patient is in another split"):
        split(tmp_path, "aba", ["train", "train", "val"])
    with pytest.raises(InputError, match="two patients"):
        split(tmp_path, "aa", ["", ""])


def test_each_guide_sees_its_own_artefact_alone_and_an_absent_one_is_zero(table):
    seen, compared = {}, {}

    def guide(name):
        def forward(images):
            seen[name] = images
            return None, torch.ones_like(images)

        return forward

    def student(images):
        seen["student"] = images
        compared["variances"] = torch.full((1, 3, *images.shape[2:]), 0.5, requires_grad=True)
        return torch.zeros(1, 2, *images.shape[2:]), compared["variances"]

    sampler = Sampler(
        load_scans(read_table(table, ("image",)), [], [2], 2.0).training, 2.0, torch.device("cpu"), varied=False
    )
    recipe = replace(RECIPES["paper"], patch_size=16, heads=1)
    guides = {name: guide(name) for name in ("task", "noise", "blur")}
    Decoupling(sampler, recipe, ["noise", "blur"], (0, 0, 1), guides)(student, np.random.default_rng(1), 0.05)
    rough = {name: images.diff(dim=2).norm() + images.diff(dim=3).norm() for name, images in seen.items()}
    assert rough["blur"] < rough["task"] < rough["noise"]
    assert rough["blur"] < rough["student"] < rough["noise"]

    seen.clear()
    figures = Decoupling(sampler, recipe, ["noise", "blur"], (1,), guides)(student, np.random.default_rng(1), 0.05)
    figures["consistency"].backward()
    assert set(seen) == {"task", "student"}
    assert compared["variances"].grad.sum(dim=(0, 2, 3, 4)).sign().tolist() == [-1, 1, 1]


def test_the_papers_grid_takes_the_scans_that_it_is_trained_on():
    assert own_spacing_mm([(1, 1, 1), (0.5, 1, 1), (1, 1, 1.2)]) == 1
    assert 1.2 / COARSEST_VOXEL < own_spacing_mm([(0.9, 0.9, 1.2)]) < 0.95


def test_a_segmenter_that_8_bits_would_change_stays_as_it_is(table, monkeypatch):
    rows, recipe = read_table(table, ("image",)), RECIPES["default"].with_steps(1)
    run = SimpleNamespace(seed=0, recipe=recipe, scans=load_scans(rows[:2], rows[2:], [2], 2.0))
    gains = {b"float": 1.0, b"close": 1.01, b"far": 1.1}
    monkeypatch.setattr(package, "onnx_runtime", lambda graph: lambda _: {"probabilities": np.full(9, gains[graph])})
    for faster, kept in ((b"close", b"close"), (b"far", b"float")):
        monkeypatch.setattr(package, "quantised", lambda *_, faster=faster: faster)
        assert package.in_8_bits(b"float", run) == kept


def test_a_scan_marked_cropped_does_not_widen_the_tolerance_for_missing_brain(head):
    shipped = Model.load().assess.__self__
    bench, voxels = Bench(shipped.surveyor, shipped.grader, shipped.segmenter, 2.0), head.get_fdata()[:, :, :62] / 90

    def tolerated_ml(*processing):
        example = Example(voxels, None, (2, 2, 2), "T1w", "", frozenset(processing), False, "")
        return calibrate_grades(bench, [example], 0, np.random.default_rng(0))[1]

    assert tolerated_ml("cropped") < 25 < 100 < tolerated_ml()
