"""One scan, from its file to its result."""

from dataclasses import asdict
from functools import cache
from os import PathLike
from pathlib import Path

from nibabel.spatialimages import SpatialImage

from scanworthy.artefacts import ARTEFACTS
from scanworthy.errors import UnsupportedError, reading
from scanworthy.images.volumes.nifti import from_nibabel
from scanworthy.images.volumes.read import read_volume, single_source
from scanworthy.images.volumes.sources import Source
from scanworthy.images.volumes.volume import Volume
from scanworthy.mri import scope, verdict
from scanworthy.mri.assessment import RefusalError
from scanworthy.mri.model import Model
from scanworthy.mri.result import Maps, Result

_shipped_model = cache(Model.load)


def check(
    scan: str | PathLike[str] | SpatialImage | Source | Volume, *, model: Model | str | Path | None = None
) -> Result:
    """Judge a structural brain scan: a file, the folder of a DICOM series, or a nibabel image.

    A scan that the model cannot judge comes back as `unsupported`. An unreadable one raises InputError.
    """
    if not isinstance(model, Model):
        model = _shipped_model() if model is None else Model.load(model)
    if isinstance(scan, str | PathLike):
        scan = single_source(Path(scan))
    path, series = (str(scan.path), scan.series) if isinstance(scan, Source) else ("", "")
    try:
        if isinstance(scan, Source):
            scan = read_volume(scan)
        elif not isinstance(scan, Volume):
            with reading(path := scan.get_filename() or ""):
                scan = from_nibabel(scan, path or "The image")
        return _judge(scan, model, path, series)
    except UnsupportedError as error:
        return Result(path, series, "unsupported", error.finding)
    except RefusalError as refusal:
        return Result(path, series, "unsupported", str(refusal))


def _judge(volume: Volume, model: Model, path: str, series: str) -> Result:
    if reason := scope.refuse_volume(volume):
        raise RefusalError(reason)
    found = model.assess(volume)
    severities = {name: round(float(severity), 3) for name, severity in zip(ARTEFACTS, found.severities, strict=True)}
    grey, quality = asdict(found.grey_matter) if found.grey_matter else {}, round(found.quality, 3)
    outcome, reason = verdict.judge(
        severities, quality, found.quality_limits, grey.get("expected_dice"), found.findings
    )
    return Result(
        path,
        series,
        outcome,
        reason,
        quality=quality,
        main_artefact=next(iter(verdict.visible_artefacts(severities)), "none"),
        contrast=found.contrast,
        processing=None if found.processing is None else " ".join(found.processing),
        maps=Maps(found.segmentation, volume.grid) if found.segmentation else {},
        features=found.features,
        assessment=found,
        **severities,
        **grey,
    )
