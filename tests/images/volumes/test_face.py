import numpy as np
import pytest

from scanworthy.images.volumes.face import face_region
from scanworthy.images.volumes.volume import Volume


def drawn_head(spacing_mm, margin_mm=0):
    """In millimetres from the middle of the cranium, with the front and the top positive."""
    x, y, z = np.ix_(*(np.arange(-130 - margin_mm, 130 + margin_mm, step) for step in spacing_mm))

    def blob(centre, radii):
        return sum(((axis - at) / radius) ** 2 for axis, at, radius in zip((x, y, z), centre, radii, strict=True)) < 1

    brain = blob((0, 0, 15), (65, 85, 55)) | blob((0, 0, -25), (55, 50, 25))
    face = blob((0, 105, -50), (12, 20, 22)) | blob((32, 82, -30), (10, 10, 10)) | blob((0, 80, -100), (30, 20, 20))
    head = blob((0, 0, 10), (78, 98, 75)) | blob((0, 20, -60), (60, 70, 60)) | face
    return Volume(head.astype(np.float32), np.diag([*spacing_mm, 1])), brain, face


@pytest.mark.parametrize(("spacing_mm", "margin_mm"), [((2, 2, 2), 0), ((2, 2, 2), 40), ((4, 1, 1), 0), ((2, 2, 6), 0)])
def test_nose_eyes_and_chin_are_covered_and_the_brain_is_not(spacing_mm, margin_mm):
    head, brain, face = drawn_head(spacing_mm, margin_mm)
    covered = np.broadcast_to(face_region(head), brain.shape)
    assert covered[face].mean() > 0.97
    assert not covered[brain].any()


def test_a_stripped_brain_keeps_nearly_all_of_itself():
    head, brain, _ = drawn_head((2, 2, 2))
    covered = np.broadcast_to(face_region(Volume(head.voxels * brain, head.affine)), brain.shape)
    assert covered[brain].mean() < 0.002
