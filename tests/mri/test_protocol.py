import json

import numpy as np
import pytest
from builders import item, resaved, write_dicom

from scanworthy.errors import InputError
from scanworthy.images.volumes.read import single_source
from scanworthy.images.volumes.sources import Source
from scanworthy.mri.protocol import read_protocol

WANTED = {"tr_ms": 2300, "te_ms": 2.98, "ti_ms": 900, "flip_deg": 9, "field_t": 3}
WANTED |= {"scanner": "Siemens Prisma", "coil": "Head_32", "software": "syngo 11"}
SCANNER = {"Manufacturer": "SIEMENS", "ManufacturerModelName": "Prisma", "SoftwareVersions": ["syngo", "11"]}


def test_classic_and_enhanced_dicom_and_a_sidecar_agree(tmp_path):
    voxels, common = np.ones((8, 8, 8)), SCANNER | {"MagneticFieldStrength": 3, "PatientName": "Doe^Jane"}
    timing = {"RepetitionTime": 2300, "FlipAngle": 9}
    write_dicom(
        tmp_path / "classic",
        voxels,
        np.eye(4),
        EchoTime=2.98,
        InversionTime=900,
        ReceiveCoilName="Head_32",
        **timing,
        **common,
    )
    groups = item(
        MRTimingAndRelatedParametersSequence=item(**timing),
        MREchoSequence=item(EffectiveEchoTime=2.98),
        MRModifierSequence=item(InversionTimes=900.0),
        MRReceiveCoilSequence=item(ReceiveCoilName="Head_32"),
    )
    resaved(
        *write_dicom(tmp_path / "enhanced", voxels, np.eye(4), enhanced=True, **common),
        SharedFunctionalGroupsSequence=groups,
    )
    fields = {
        "RepetitionTime": 2.3,
        "EchoTime": "0.00298",
        "InversionTime": 0.9,
        "FlipAngle": 9,
        "MagneticFieldStrength": 3,
    }
    fields |= {"Manufacturer": "Siemens", "ManufacturersModelName": "Prisma", "ReceiveCoilName": "Head_32"}
    (tmp_path / "scan.json").write_text(json.dumps(fields | {"SoftwareVersions": "syngo\\11"}), encoding="utf-8-sig")
    sources = [
        single_source(tmp_path / "classic"),
        single_source(tmp_path / "enhanced"),
        Source(tmp_path / "scan.nii.gz"),
    ]
    assert list(map(read_protocol, sources)) == [WANTED] * 3


def test_bids_sidecars_are_inherited_by_the_scans_that_they_fit(tmp_path):
    (anat := tmp_path / "sub-01" / "ses-a" / "anat").mkdir(parents=True)
    for name, fields in {
        "dataset_description": {},
        "T1w": {"RepetitionTime": 2, "EchoTime": 0.001, "FlipAngle": 1},
        "T2w": {"InversionTime": 1},
        "acq-other_T1w": {"InversionTime": 1},
        "acq-fast_T1w": {"MagneticFieldStrength": 7},
        "sub-01/sub-01_T1w": {"EchoTime": 0.002, "FlipAngle": 2},
        "sub-01/ses-a/anat/sub-01_ses-a_acq-fast_T1w": {"FlipAngle": 3},
    }.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(fields))
    found = read_protocol(Source(anat / "sub-01_ses-a_acq-fast_T1w.nii"))
    assert [found[name] for name in ("tr_ms", "te_ms", "ti_ms", "flip_deg", "field_t")] == [2000, 2, None, 3, 7]


@pytest.mark.parametrize("value", [0, None, "n/a", [0.002, 0.004], {"a": 1}, float("nan"), True])
def test_what_is_no_time_is_unknown(tmp_path, value):
    (tmp_path / "scan.json").write_text(json.dumps({"EchoTime": value}))
    assert read_protocol(Source(tmp_path / "scan.nii"))["te_ms"] is None


def test_a_broken_sidecar_is_named(tmp_path):
    (tmp_path / "scan.json").write_text('{"EchoTime": 0.002,')
    with pytest.raises(InputError, match=r"scan\.json"):
        read_protocol(Source(tmp_path / "scan.nii"))
