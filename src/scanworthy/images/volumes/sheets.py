"""A volume as one picture of its slices, for raters to scroll through in a browser."""

import numpy as np
from PIL import Image

from scanworthy.images.volumes.arrays import other_axes, tissue_level
from scanworthy.images.volumes.face import face_region, head_box
from scanworthy.images.volumes.sources import Source, has_volume_name
from scanworthy.images.volumes.volume import Volume

# web/static/slices.js holds the same three numbers.
_COLUMNS, _SLICES, _AXES = 8, 32, (2, 1, 0)
_FIELD_MM = 240
_BRAIN_HEIGHT_MM = 160  # Under the top of the head. Lower slices would show the neck, and most of the face.
_FEWEST_SLICES = 16
_WHITE = 1.9  # In tissue levels.


def is_volume(source: Source) -> bool:
    if source.instances:
        return source.instances[0].modality == "MR" and sum(i.shape[2] for i in source.instances) >= _FEWEST_SLICES
    return has_volume_name(source.path)


def slice_sheet(volume: Volume) -> tuple[Image.Image, Image.Image]:
    """Axial, coronal and sagittal slices at like places in any head, and the middle axial one.

    The face is blanked.
    """
    upright = volume.upright()
    voxels, spacing = np.abs(np.nan_to_num(upright.voxels, posinf=0, neginf=0)), np.array(upright.grid.spacing_mm)
    finite = Volume(voxels, upright.affine)
    level, box = tissue_level(voxels) or 1.0, head_box(finite)
    box[2, 0] = max(box[2, 0], box[2, 1] - _BRAIN_HEIGHT_MM / spacing[2])
    grey = (255 * np.clip(voxels / (_WHITE * level), 0, 1) ** 0.8).astype(np.uint8)
    grey[:, face_region(finite)] = 0

    side = 16 * round(_FIELD_MM / np.clip(spacing.min(), 0.6, 1) / 16)
    edges = box.mean(axis=1, keepdims=True) + 0.5 + np.outer(_FIELD_MM / spacing, (-0.5, 0.5))
    sheet = Image.new("L", (_COLUMNS * side, len(_AXES) * _SLICES // _COLUMNS * side))
    for plane, axis in enumerate(_AXES):
        (left, right), (low, high) = edges[list(other_axes(axis))]
        for step, index in enumerate(np.linspace(box[axis, 0], box[axis, 1], _SLICES + 4)[2:-2].round().astype(int)):
            cut = Image.fromarray(np.ascontiguousarray(np.moveaxis(grey, axis, 0)[index].T))
            tile = cut.transform(
                (side, side), Image.Transform.EXTENT, (left, high, right, low), Image.Resampling.BICUBIC
            )
            row, column = divmod(plane * _SLICES + step, _COLUMNS)
            sheet.paste(tile, (column * side, row * side))
    top = _SLICES // 2 // _COLUMNS * side
    return sheet, sheet.crop((0, top, side, top + side))
