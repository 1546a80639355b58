"""One scan, from its file to its result."""

from dataclasses import asdict
from functools import cache
from os import PathLike
from pathlib import Path

from nibabel.spatialimages import SpatialImage

from scanworthy.errors import UnsupportedError, reading
from scanworthy.images.volumes.nifti import from_nibabel
from scanworthy.images.volumes.read import read_volume, single_source
from scanworthy.images.volumes.sources import Source
from scanworthy.images.volumes.volume import Volume
from scanworthy.mri import scope, verdict
from scanworthy.mri.model import Model, predict
from scanworthy.mri.prepare import WorkingGrid, magnitudes
from scanworthy.mri.result import Maps, Result
from scanworthy.mri.summarise import summarise

_shipped_model = cache(Model.load)


def check(
    scan: str | PathLike[str] | SpatialImage | Source | Volume, *, model: Model | str | Path | None = None
) -> Result:
    """Judge a T1-weighted head: a file, the folder of a DICOM series, or a nibabel image.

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


def _judge(volume: Volume, model: Model, path: str, series: str) -> Result:
    if reason := scope.refuse_volume(volume, model.spacing_mm):
        raise UnsupportedError(path, reason)
    upright = magnitudes(volume)
    working = WorkingGrid.covering(upright, model.spacing_mm)
    if reason := scope.refuse_extent(working):
        raise UnsupportedError(path, reason)
    prediction = predict(model.runtime, upright, working)
    if reason := scope.refuse_prediction(prediction, working.voxel_ml, model.calibration):
        raise UnsupportedError(path, reason + verdict.possible_cause(prediction.severities))
    summary = summarise(prediction, working.voxel_ml, model.calibration)
    cut = verdict.largest_cut(prediction.labelled, model.spacing_mm)
    ratings = model.calibration.ratings
    outcome, reason = verdict.judge(summary, *cut, ratings.review_below if ratings else 0.0)
    numbers = asdict(summary)
    return Result(
        path,
        series,
        outcome,
        reason,
        main_artefact=next(iter(verdict.visible_artefacts(summary)), "none"),
        maps=Maps(prediction, working, upright.voxels, volume.grid),
        features=prediction.features,
        **numbers.pop("severities"),
        **numbers,
    )
