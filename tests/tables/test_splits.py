import numpy as np

from scanworthy.tables.patients import patient_of, read_with_patients
from scanworthy.tables.splits import deal_folds


def test_a_patient_is_the_patient_or_else_the_group_or_else_the_image(tmp_path):
    (tmp_path / "a.png").touch()
    (tmp_path / "t.csv").write_text(
        "image,patient,group\na.png,001,x\na.png,,\n" + "".join(f"a.png,,{g}\n" for g in "tuvw")
    )
    rows = read_with_patients(tmp_path / "t.csv", ("image",))
    assert [patient_of(row) for row in rows] == ["001", str((tmp_path / "a.png").resolve()), *"tuvw"]


def test_folds_keep_patients_whole_and_each_span_the_labels():
    patients = np.random.default_rng(0).permutation(np.arange(40).repeat(3))
    folds = deal_folds(patients, patients / 40, 4, seed=1)
    assert all(len(set(folds[patients == patient])) == 1 for patient in range(40))
    assert np.bincount(folds).tolist() == [30] * 4
    assert all(patients[folds == fold].min() < 4 and patients[folds == fold].max() >= 36 for fold in range(4))
