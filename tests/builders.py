"""Files as other programs write them, made without scanworthy."""

import csv

import nrrd
import numpy as np
from pydicom import Dataset, FileMetaDataset, uid

TO_LPS = np.diag([-1, -1, 1, 1])
PATIENT = "Secretname^Patient"


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream, delimiter="\t" if path.suffix == ".tsv" else ","))


def write_nrrd(path, voxels, affine, **header):
    lps = TO_LPS @ affine
    geometry = {
        "space": "left-posterior-superior",
        "space directions": lps[:3, :3].T,
        "space origin": lps[:3, 3],
    }
    nrrd.write(str(path), voxels, geometry | header)
    return path


def dataset(kind, **tags):
    data = Dataset()
    data.file_meta = FileMetaDataset()
    data.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    data.SOPClassUID, data.SOPInstanceUID = kind, uid.generate_uid()
    data.PatientName, data.PatientID = PATIENT, "Secret123"
    data.update(tags)
    return data


def item(**tags):
    data = Dataset()
    data.update(tags)
    return [data]


def write_dicom(folder, voxels, affine, number=1, enhanced=False, **tags):
    """An MR series without file extensions. Returns its files."""
    folder.mkdir(parents=True, exist_ok=True)
    lps = TO_LPS @ affine
    spacing = np.linalg.norm(lps[:3, :3], axis=0)
    orientation = (lps[:3, :2] / spacing[:2]).T.ravel().round(6).tolist()
    measures = {"PixelSpacing": spacing[[1, 0]].round(6).tolist(), "SliceThickness": spacing[2].round(6)}
    positions = [(lps @ [0, 0, k, 1])[:3].round(4).tolist() for k in range(voxels.shape[2])]
    frames = voxels.T.astype(np.uint16)
    common = {
        "Modality": "MR",
        "ImageType": ["ORIGINAL", "PRIMARY", "M"],
        "StudyInstanceUID": uid.generate_uid(),
        "SeriesInstanceUID": uid.generate_uid(),
        "SeriesNumber": number,
        "SeriesDescription": "T1 head",
    } | tags
    if enhanced:
        data = dataset(uid.EnhancedMRImageStorage, InstanceNumber=1, **common)
        data.SharedFunctionalGroupsSequence = item(
            PixelMeasuresSequence=item(**measures),
            PlaneOrientationSequence=item(ImageOrientationPatient=orientation),
        )
        data.PerFrameFunctionalGroupsSequence = [
            item(
                FrameContentSequence=item(InStackPositionNumber=k + 1, DimensionIndexValues=[1, k + 1]),
                PlanePositionSequence=item(ImagePositionPatient=position),
            )[0]
            for k, position in enumerate(positions)
        ]
        parts = [(data, frames)]
    else:
        common |= measures | {"ImageOrientationPatient": orientation}
        parts = [
            (
                dataset(uid.MRImageStorage, InstanceNumber=k + 1, ImagePositionPatient=position, **common),
                frames[k],
            )
            for k, position in enumerate(positions)
        ]
    files = [folder / f"IM{number}_{k:03}" for k in range(len(parts))]
    for file, (data, pixels) in zip(files, parts, strict=True):
        data.set_pixel_data(np.ascontiguousarray(pixels), "MONOCHROME2", 16)
        data.save_as(file, enforce_file_format=True)
    return files
