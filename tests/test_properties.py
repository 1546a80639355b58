"""Seeded property tests of the table reader, the geometry round trip and the scaling."""

import csv

import nibabel as nib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from scanworthy.images.volumes.volume import Volume
from scanworthy.mri.prepare import WorkingGrid
from scanworthy.scaling.judgements import Judgement
from scanworthy.scaling.posterior import scale
from scanworthy.tables.reading import read_numbers, read_table

seeded = settings(derandomize=True, deadline=None, max_examples=40)
cells = st.text('ab 0é,;\t|"\n=<', min_size=1, max_size=8).map(str.strip).filter(bool)


@seeded
@given(
    st.lists(st.tuples(cells, st.integers(-9999, 9999)), min_size=1, max_size=6),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
    st.sampled_from(".,"),
    st.lists(st.lists(cells, max_size=3), max_size=2),
)
def test_a_table_reads_back_however_it_was_saved(tmp_path_factory, rows, delimiter, ending, encoding, point, titles):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    with path.open("w", newline="", encoding=encoding) as stream:
        body = [[name, f"{number / 100:.2f}".replace(".", point)] for name, number in rows]
        csv.writer(stream, delimiter=delimiter, lineterminator=ending).writerows(
            [*titles, ["Image", "GRADE"], [], *body]
        )
    read = read_table(path, ("image",))
    assert [row.cells["image"] for row in read] == [name for name, _ in rows]
    assert read_numbers(read, "grade") == [number / 100 for _, number in rows]


@seeded
@given(st.tuples(*[st.floats(0.7, 2.5)] * 3), st.tuples(*[st.floats(-180, 180)] * 3), st.booleans())
def test_a_ramp_in_the_world_comes_back_to_every_voxel_of_any_grid(spacing, angles, mirrored):
    matrix = Rotation.from_euler("xyz", angles, degrees=True).as_matrix() * spacing * (1 - 2 * mirrored, 1, 1)
    affine = nib.affines.from_matvec(matrix, (5, -7, 9))
    places = nib.affines.apply_affine(affine, np.moveaxis(np.indices((21, 18, 24)), 0, -1))
    volume = Volume((400 + places @ (1, 2, -3)).astype(np.float32), affine)
    working = WorkingGrid.covering(volume.upright(), 2.0)
    back = working.restored(working.averaged(volume.upright().voxels), volume.grid)
    inner = np.s_[6:-6, 6:-6, 6:-6]
    np.testing.assert_allclose(back.voxels[inner], volume.voxels[inner], atol=0.7)


@seeded
@given(
    st.lists(st.permutations(range(7)).map(lambda order: tuple(order[:2])), min_size=1, max_size=25),
    st.permutations(range(7)),
)
def test_scaling_follows_the_items_not_their_names_and_turns_over_with_the_answers(pairs, names):
    scores = scale(7, [Judgement(pair) for pair in pairs]).quality.mean
    renamed = scale(7, [Judgement((names[b], names[a])) for a, b in pairs]).quality.mean
    assert -renamed[names] == pytest.approx(scores, abs=0.15)
