from pathlib import Path

import pytest

from scanworthy.errors import InputError
from scanworthy.mri.cohort.metadata import Metadata


def joined(tmp_path, text):
    (tmp_path / "m.csv").write_text(text)
    return Metadata(tmp_path / "m.csv", taken=["quality"])


def test_scans_are_found_by_path_participant_and_session(tmp_path):
    by_path = joined(tmp_path, "path,site,quality\nscans\\a.nii,North,x\n")
    assert by_path.cells(by_path.row_of(tmp_path / "scans" / "a.nii", "a")) == {
        "site": "North",
        "metadata_quality": "x",
    }
    by_label = joined(tmp_path, "participant_id,session_id,site\nsub-001,,A\n001,ses-2,B\n1,,C\nIXI012,,D\n")
    sites = {"sub-001/ses-1/x.nii": "A", "sub-001_ses-2_T1w.nii": "B", "sub-1_T1w.nii": "C", "IXI012/t1.nii": "D"}
    assert {path: by_label.row_of(tmp_path / path, "x").cells["site"] for path in sites} == sites
    assert by_label.row_of(tmp_path / "sub-01_T1w.nii", "sub-01_T1w") is None


def test_rows_that_disagree_are_refused(tmp_path):
    with pytest.raises(InputError, match="Row 3: it repeats row 2"):
        joined(tmp_path, "participant_id,site\nsub-1,A\n1,B\n")


def site(metadata, path):
    row = metadata.row_of(Path("/data", path), Path(path).stem)
    return row and row.cells["site"]


def test_a_sub_label_is_final_and_two_candidates_are_refused(tmp_path):
    metadata = joined(tmp_path, "Subject ID,site\n1,A\n2,B\n")
    assert [site(metadata, path) for path in ("wave/2/sub-7/T1.nii", "2/sub-1/T1.nii", "2/T1.nii")] == [None, "A", "B"]
    for path in ("scans/2/1/T1.nii", "scans/9/1/T1.nii", "2/1_T1.nii"):
        with pytest.raises(InputError, match="ambiguous"):
            site(metadata, path)


def test_an_id_that_a_spreadsheet_kept_as_a_number_still_matches(tmp_path):
    metadata = joined(tmp_path, "participant_id,site\n1,A\n10,B\n")
    assert [site(metadata, path) for path in ("sub-001_T1w.nii", "010/T1.nii")] == ["A", "B"]


def test_usual_layouts_match(tmp_path):
    (tmp_path / "2").mkdir()
    metadata = joined(tmp_path / "2", "subject,session_id,site\nP_01,,A\np2,visit1,B\np2,visit2,C\n2,,D\n7,,E\n")
    paths = ("P_01_T1.nii", "P2/visit1/T1.nii", "P2/visit2/T1.nii", tmp_path / "2/scans/007/T1.nii")
    assert [site(metadata, path) for path in paths] == list("ABCE")
