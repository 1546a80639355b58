"""`mri simulate`: a scan in, a corrupted copy on the same grid out."""

from collections.abc import Mapping
from pathlib import Path

import nibabel as nib
import numpy as np

from scanworthy import simulate
from scanworthy.errors import InputError, UsageError
from scanworthy.images.volumes.nifti import write_nifti
from scanworthy.images.volumes.read import read_volume
from scanworthy.images.volumes.volume import Volume
from scanworthy.outputs import Outputs

PHASE_AXES = ("LR", "AP", "SI")


def simulate_file(
    scan: Path, out: Path, severities: Mapping[str, float], seed: int, phase_axis: str | None = None
) -> None:
    if not out.name.lower().endswith((".nii", ".nii.gz")):
        raise UsageError(f"{out}: the output's name must end in .nii.gz or .nii.")
    if out.exists() and scan.exists() and out.samefile(scan):
        raise InputError(out, "This is the input, which is never overwritten; choose another name.")
    (outputs := Outputs(out.parent, "mri simulate")).claim(out.name)
    image = simulated(scan, severities, seed, phase_axis)
    with outputs.writing(out.name, reusable=True) as path:
        write_nifti(image, path)


def simulated(scan: Path, severities: Mapping[str, float], seed: int, phase_axis: str | None = None) -> nib.Nifti1Image:
    plan = simulate.draw(severities, seed=seed, phase_axis=PHASE_AXES.index(phase_axis) if phase_axis else None)
    volume = read_volume(scan)
    # Upright, so that a seed gives the same artefact however the file stores its axes.
    upright = volume.upright()
    finite = np.nan_to_num(upright.voxels, nan=0, posinf=0, neginf=0)
    corrupted = Volume(simulate.replay(finite, plan, spacing_mm=upright.grid.spacing_mm), upright.affine)
    return Volume(corrupted.oriented_like(volume.affine).voxels, volume.affine).to_nifti()
