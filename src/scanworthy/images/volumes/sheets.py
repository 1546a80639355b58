"""A volume as raters see it: a scene for the viewer, and a sheet of its slices as an overview."""

import numpy as np
from PIL import Image

from scanworthy.images.volumes.arrays import other_axes, tissue_level
from scanworthy.images.volumes.face import BRAIN_HEIGHT_MM, face_region, head_box
from scanworthy.images.volumes.scene import SCAN, Layer, Scene, as_bytes, scan_layer
from scanworthy.images.volumes.sources import Source, has_volume_name
from scanworthy.images.volumes.volume import Volume

_COLUMNS, _SLICES, _AXES = 8, 32, (2, 1, 0)
_FIELD_MM = 240
_FEWEST_SLICES = 16
_WHITE = 1.9  # In tissue levels.
_GAMMA = 0.8
_AIR_MM = np.array([[-20, 20], [-20, 20], [0, 20]])
_USUAL_HEAD_MM = (155, 195, BRAIN_HEIGHT_MM)


def is_volume(source: Source) -> bool:
    if source.instances:
        return source.instances[0].modality == "MR" and sum(i.shape[2] for i in source.instances) >= _FEWEST_SLICES
    return has_volume_name(source.path)


def draw_volume(volume: Volume) -> tuple[Scene, Image.Image]:
    """Its scene and its sheet, both with the face blanked."""
    upright = volume.upright()
    voxels, spacing = np.abs(np.nan_to_num(upright.voxels, posinf=0, neginf=0)), np.array(upright.grid.spacing_mm)
    finite = Volume(voxels, upright.affine)
    white, box = _WHITE * (tissue_level(voxels) or 1.0), head_box(finite)
    box[2, 0] = max(box[2, 0], box[2, 1] - BRAIN_HEIGHT_MM / spacing[2])
    voxels[:, face_region(finite)] = 0
    scene = Scene(
        [scan_layer(finite, box + _AIR_MM / spacing[:, None], white)], {"centre_mm": box.mean(axis=1) * spacing}
    )
    return scene, _sheet((255 * np.clip(voxels / white, 0, 1) ** _GAMMA).astype(np.uint8), box, spacing)


def _sheet(grey: np.ndarray, box: np.ndarray, spacing: np.ndarray) -> Image.Image:
    """Axial, coronal and sagittal slices, at like places in any head."""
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
    return sheet


def middle_of_sheet(sheet: Image.Image) -> Image.Image:
    side = sheet.width // _COLUMNS
    top = _SLICES // 2 // _COLUMNS * side
    return sheet.crop((0, top, side, top + side))


def scene_of_sheet(sheet: Image.Image) -> Scene:
    """For a study that holds only sheets. They do not say how far apart their slices are, so a usual head is taken."""
    side, layers = sheet.width // _COLUMNS, []
    pixels = as_bytes((np.asarray(sheet.convert("L"), np.float32) / 255) ** (1 / _GAMMA))
    tiles = pixels.reshape(-1, side, _COLUMNS, side).transpose(0, 2, 3, 1).reshape(len(_AXES), _SLICES, side, side)
    for axis, stack in zip(_AXES, tiles, strict=True):
        values, steps = np.moveaxis(stack[:, :, ::-1], 0, axis), np.full(3, _FIELD_MM / side)
        steps[axis] = _USUAL_HEAD_MM[axis] / (_SLICES + 3)
        layers.append(Layer(SCAN, values, (steps * (1 - np.array(values.shape)) / 2).tolist(), steps.tolist(), axis))
    return Scene(layers, {"centre_mm": [0, 0, 0]})
