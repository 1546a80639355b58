import json

import nibabel as nib
import numpy as np
import pytest
from builders import base_install, read_rows

import scanworthy


def test_evaluate_needs_no_torch_and_measures_against_the_labels_given(tmp_path, head):
    grey = scanworthy.mri.check(head).maps["GM"].get_fdata() > 0.5
    nib.save(head, tmp_path / "head.nii")
    # Half of the grey matter, so the true Dice is known.
    half = grey & (np.indices(grey.shape).sum(axis=0) % 2 == 0)
    nib.save(
        nib.Nifti1Image((2 * half + 3 * ((head.get_fdata() > 100) & ~grey)).astype(np.uint8), head.affine),
        tmp_path / "label.nii",
    )
    for name in ("cut.nii", "trained.nii"):
        (tmp_path / name).write_bytes(b"nothing")
    rows = ["image,label,split,mean_rating", "head.nii,label.nii,val,3.5", "cut.nii,,val,", "trained.nii,,train,2"]
    (tmp_path / "scans.csv").write_text("\n".join(rows))
    done = base_install("mri", "evaluate", tmp_path / "scans.csv", "--out", tmp_path / "out")
    assert done.returncode == 1, done.stderr
    assert "cut.nii" in done.stderr
    assert "trained.nii" not in done.stderr

    clean, corrupted, _ = read_rows(tmp_path / "out" / "segmentation.csv")
    assert float(clean["dice"]) == pytest.approx(2 / 3, abs=0.01)
    assert "Do not trust the model on these scans: its Dice is only 0.67" in done.stderr
    assert clean["dice_low"] == "n/a"
    assert (clean["interval_holds"], corrupted["judged"]) == ("0.0", "7")
    assert float(read_rows(tmp_path / "out" / "detection.csv")[-1]["auc"]) > 0.9
    response = [
        float(row["score"]) for row in read_rows(tmp_path / "out" / "response.csv") if row["artefact"] == "blur"
    ]
    assert len(response) == 5
    assert response == sorted(response)
    assert (tmp_path / "out" / "index.html").read_text().count("<img") == 3
    (tmp_path / "out" / "detection.csv").write_text("mine")
    assert base_install("mri", "evaluate", tmp_path / "scans.csv", "--out", tmp_path / "out").returncode == 2
    assert (tmp_path / "out" / "detection.csv").read_text() == "mine"


def test_a_sites_own_ranker_learns_from_volumes_and_adds_its_score(tmp_path, run, head):
    def save(name, severity, seed):
        voxels = scanworthy.simulate.corrupt(head.get_fdata(), {"noise": severity}, spacing_mm=(2, 2, 2), seed=seed)
        nib.save(nib.Nifti1Image(voxels, head.affine), tmp_path / name)

    # This site likes noise, which `quality` does not.
    for index in range(12):
        save(f"{index}.nii", 0.1 + index / 25, index)
    (tmp_path / "grades.csv").write_text("image,grade\n" + "".join(f"{index}.nii,{index}\n" for index in range(12)))
    status, printed = run("rank", "train", tmp_path / "grades.csv", "--out", tmp_path / "site")
    assert status == 0, printed.err
    (tmp_path / "new").mkdir()
    save("new/a.nii", 0.2, 20)
    save("new/b.nii", 0.45, 21)
    command = "mri", "check", tmp_path / "new", "--ranker", tmp_path / "site", "--out"
    assert run(*command, tmp_path / "out")[0] == 0
    quiet, noisy = read_rows(tmp_path / "out" / "scans.tsv")
    assert float(quiet["ranker_score"]) < float(noisy["ranker_score"])
    assert float(quiet["quality"]) > float(noisy["quality"])

    # Under another MRI model, the ranker still reads its own.
    manifest = json.loads((tmp_path / "site" / "manifest.json").read_text())
    manifest["preprocessing"]["mri"]["scanworthy"] = "earlier"
    (tmp_path / "site" / "manifest.json").write_text(json.dumps(manifest))
    run(*command, tmp_path / "later")
    assert read_rows(tmp_path / "later" / "scans.tsv") == [quiet, noisy]
    assert (
        "mri check --ranker"
        in run("rank", "score", tmp_path, "--model", tmp_path / "site", "--out", tmp_path / "s.csv")[1].err
    )
