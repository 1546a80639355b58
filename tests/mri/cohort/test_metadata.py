import pytest

from scanworthy.errors import InputError
from scanworthy.mri.cohort.metadata import Metadata


def joined(tmp_path, text):
    (tmp_path / "m.csv").write_text(text)
    return Metadata(tmp_path / "m.csv", taken=["quality"])


def test_scans_are_found_by_path_participant_and_session(tmp_path):
    by_path = joined(tmp_path, "path,site,quality\nscans\\a.nii,North,x\n")
    assert by_path.of(tmp_path / "scans" / "a.nii", "a") == {"site": "North", "metadata_quality": "x"}
    by_label = joined(tmp_path, "participant_id,session_id,site\nsub-001,,A\n001,ses-2,B\n1,,C\nIXI012,,D\n")
    sites = {"sub-001/ses-1/x.nii": "A", "sub-001_ses-2_T1w.nii": "B", "sub-1_T1w.nii": "C", "IXI012/t1.nii": "D"}
    assert {path: by_label.of(tmp_path / path, "x")["site"] for path in sites} == sites
    assert by_label.of(tmp_path / "sub-01_T1w.nii", "sub-01_T1w") is None


def test_rows_that_disagree_are_refused(tmp_path):
    with pytest.raises(InputError, match="Row 3: it repeats row 2"):
        joined(tmp_path, "participant_id,site\nsub-1,A\n1,B\n")
