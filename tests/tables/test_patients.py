import pytest

from scanworthy.errors import InputError
from scanworthy.tables.patients import held_out_unit, read_with_patients, stated_patient


def patients(tmp_path, header, cells):
    (tmp_path / "t.csv").write_text(
        "\n".join([f"image,{header}", *(f"{n}.png,{cell}" for n, cell in enumerate(cells))])
    )
    return list(map(stated_patient, read_with_patients(tmp_path / "t.csv", ("image",))))


@pytest.mark.parametrize("name", ["patient_id", "Subject ID", "participant_id", "subject", "PatientID", "Patient No."])
def test_a_patient_column_under_any_usual_name_comes_before_a_group(tmp_path, name):
    assert patients(tmp_path, f"group,{name}", ["case,001", "case,001", "control,1"]) == ["001", "001", "1"]


def test_a_few_groups_are_no_patients(tmp_path, capsys):
    assert patients(tmp_path, "group", ["case", "control"] * 5) == [""] * 10
    assert "not taken for the patient" in capsys.readouterr().err
    assert patients(tmp_path, "group", "abcde" * 2) == list("abcde" * 2)


def test_a_missing_mark_is_nobody_and_case_makes_no_second_patient(tmp_path):
    assert patients(tmp_path, "patient", ["P1", "NA", "p1", "n/a"]) == ["P1", "", "P1", ""]


def test_what_merged_cells_leave_in_a_csv_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"Row 3.*merged"):
        patients(tmp_path, "patient", ["a", "", "", "b", "", "c"])


def test_only_named_patients_are_said_to_be_held_out():
    assert [held_out_unit(stated) for stated in (["a", "b"], ["a", ""], ["", ""])] == ["patients", "images", "images"]
