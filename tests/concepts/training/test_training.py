import json
import math

import numpy as np
import pytest
import torch
from builders import read_rows, speckle
from lightning_fabric import Fabric
from PIL import Image
from skimage import draw, measure

import scanworthy
from scanworthy.concepts.training import objectives, shapes
from scanworthy.concepts.training.batches import Batches
from scanworthy.concepts.training.dataset import Labels, load_dataset
from scanworthy.concepts.training.objectives import property_loss
from scanworthy.concepts.training.outlines import from_calipers
from scanworthy.concepts.training.stages import Run
from scanworthy.errors import InputError

STRUCTURES = ["ring=255", "bone=FL"]


def test_measuring_finds_the_largest_part_and_agrees_with_scikit_image():
    mask = np.zeros((48, 64), np.float32)
    mask[draw.ellipse(22, 36, 9, 20, rotation=0.4)] = 1
    region = measure.regionprops(mask.astype(int))[0]
    mask[40:44, 2:6] = 1
    x, y, along, across, angle = shapes.ellipses(shapes.largest_parts(torch.tensor(mask)[None, None]))[0, 0].tolist()
    assert (y - 0.5, x - 0.5) == pytest.approx(region.centroid, abs=1e-3)
    assert (4 * along, 4 * across) == pytest.approx((region.axis_major_length, region.axis_minor_length), rel=1e-3)
    assert angle == pytest.approx(-0.4, abs=0.02)


def test_calipers_make_an_ellipse_only_if_they_cross():
    calipers = {"a": np.array([[20, 50], [180, 50]]), "b": np.array([[100, 10], [100, 90]])}
    assert from_calipers(calipers, ["a", "b"], (200, 100)).sum() == pytest.approx(math.pi * 80 * 40, rel=0.03)
    assert from_calipers(calipers | {"b": calipers["b"] + [75, 0]}, ["a", "b"], (200, 100)) is None
    assert from_calipers(calipers, ["a", "c"], (200, 100)) is None


def test_a_missing_label_teaches_nothing():
    logits = torch.zeros(2, 2, requires_grad=True)
    property_loss(logits, torch.tensor([[1, math.nan], [math.nan, 0]])).backward()
    assert logits.grad.sign().tolist() == [[-1, 0], [0, 1]]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("concepts")
    lines, calipers = ["image,mask,patient,conclusion,clear,side"], ["image,measure,x1,y1,x2,y2"]
    for index in range(24):
        pixels, mask = speckle(index, index % 2 * (0.4 + index / 40)), np.zeros((96, 96), np.uint8)
        if index % 2:
            mask[draw.disk((48, 48), 28)] = 255
            Image.fromarray(mask).save(folder / f"m{index}.png")
            cells = [f"m{index}.png" * (index % 3 > 0), "ring" * (index != 5), str(index), ""]
        else:
            pixels[40:44, 20:70] = 255
            calipers.append(f"{index}.png,FL,20,42,70,42")
            cells = ["", "bone", "n/a", ("left", "right")[index % 4 // 2]]
        Image.fromarray(pixels).save(folder / f"{index}.png")
        lines.append(",".join([f"{index}.png", cells[0], f"{index:03}", *cells[1:]]))
    (folder / "calipers.csv").write_text("\n".join(calipers))
    (folder / "data.csv").write_text("\n".join(lines))
    marks = "".join(f"{index}.png,dot,ring,48,40,6\n" for index in range(1, 24, 2))
    (folder / "landmarks.csv").write_text("image,landmark,structure,x,y,radius\n" + marks)
    return folder / "data.csv"


def test_what_is_known_of_each_row_and_how_it_moves_with_the_picture(table):
    data = load_dataset(
        table, Labels(table.with_name("calipers.csv"), None, STRUCTURES, ["clear@ring", "side"]), False, 0
    )
    assert data.schema.labelled == {"clear": "ring", "side_left": "", "side_right": ""}
    assert (data.schema.conclusions, data.schema.lines) == (("bone", "ring", "other"), ("bone",))
    kinds = {(case.conclusion, str(case.visible), tuple(case.masks)) for case in data.training + data.validation}
    assert kinds == {(0, "[0. 1.]", (1,)), (1, "[1. 0.]", (0,)), (1, "[1. 0.]", ()), (-1, "[ 1. nan]", (0,))}

    batch = Batches(data.training, data.schema, torch.device("cpu")).draw(np.random.default_rng(0))
    bones = (batch.conclusions == 0) & (batch.read[:, 4] == 1)
    pictures, masks = torch.nn.functional.avg_pool2d(batch.pictures, 4)[bones, 0], batch.masks[bones, 1]
    assert bones.any()
    assert ((pictures * masks).sum(dim=(1, 2)) / masks.sum(dim=(1, 2)) > 2 * pictures.mean(dim=(1, 2))).all()


def test_properties_can_be_learnt_without_any_outline(table):
    table.with_name("plain.csv").write_text("image,bright\n0.png,yes\n1.png,No\n2.png,\n")
    data = load_dataset(table.with_name("plain.csv"), Labels(properties=["bright"]), False, 0)
    batch = Batches(data.training + data.validation, data.schema, torch.device("cpu")).draw(np.random.default_rng(0))
    assert {str(value) for value in batch.read[batch.conclusions < 0, -1].tolist()} == {"0.0", "1.0", "nan"}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("0.png,small.png", "Row 2: the mask is 9 x 9"),
        ("0.png,", "nothing to learn"),
        ("lost.png,m1.png", "does not exist"),
    ],
)
def test_a_bad_table_is_refused_by_its_row(table, row, message):
    Image.new("L", (9, 9), 1).save(table.with_name("small.png"))
    table.with_name("bad.csv").write_text(f"image,mask\n{row}\n2.png,")
    with pytest.raises(InputError, match=message):
        load_dataset(table.with_name("bad.csv"), Labels(), False, 0)


def test_training_works_in_mixed_precision(table, tmp_path, encoder):
    labels = Labels(table.with_name("calipers.csv"), table.with_name("landmarks.csv"), STRUCTURES)
    fabric = Fabric(accelerator="cpu", precision="bf16-mixed")
    run = Run(load_dataset(table, labels, False, 0), str(encoder), 1, 0, fabric, tmp_path)
    run.concluder(run.properties())
    assert [math.isfinite(curve[-1]["validation_loss"]) for curve in run.curves.values()] == [True] * 3


def test_a_trained_model_is_an_encoder_whose_properties_explain_and_can_be_corrected(table, tmp_path, run, encoder):
    options = ["--encoder", encoder, "--steps", 4, "--property", "clear@ring", "--property", "side"]
    options += ["--landmarks", table.with_name("landmarks.csv"), "--sector"]
    structures = [word for option in STRUCTURES for word in ("--structure", option)]
    status, printed = run("concepts", "train", table, "--out", tmp_path / "concepts", *options, *structures)
    assert status == 0, printed.err
    stages = [row["stage"] for row in read_rows(tmp_path / "concepts" / "learning-curves.csv")]
    assert stages == ["observer", "conceiver", "concluder"]
    reading = scanworthy.concepts.Model.load(tmp_path / "concepts").read(Image.open(table.with_name("1.png")))

    assert 0 <= reading.properties["dot_visible"] <= 1

    table.with_name("grades.csv").write_text("image,grade\n" + "".join(f"{n}.png,{n % 2}\n" for n in range(24)))
    assert (
        run(
            "rank", "train", table.with_name("grades.csv"), "--encoder", tmp_path / "concepts", "--out", tmp_path / "m"
        )[0]
        == 0
    )
    ranker = scanworthy.rank.Ranker.load(tmp_path / "m")
    (score,) = ranker.score(table.with_name("1.png"))
    assert score.properties == pytest.approx(reading.properties)
    name = max(score.effects, key=lambda name: abs(score.effects[name]))
    assert score.effects[name]
    assert ranker.correct(score, {name: ranker.usual[name]}).score == pytest.approx(score.score - score.effects[name])
    with pytest.raises(ValueError, match="no property 'stomach'"):
        ranker.correct(score, {"stomach": 1})
    printed = run(
        "rank", "compare", table.with_name("1.png"), table.with_name("2.png"), "--model", tmp_path / "m", "--json"
    )[1]
    assert set(json.loads(printed.out)["drivers"]) == set(reading.properties)
    assert (
        "A fetal model"
        in run("fetal", "check", table.parent, "--model", tmp_path / "concepts", "--out", tmp_path / "f")[1].err
    )


def test_the_ellipse_loss_is_zero_on_the_truth_and_grows_with_a_wrong_axis():
    def mask(long):
        pixels = np.zeros((48, 64), np.float32)
        pixels[draw.ellipse(24, 32, 12, long, rotation=0.4)] = 1
        return torch.tensor(pixels)[None, None]

    exact, near, far = (float(objectives._ellipse_error(mask(long), mask(20))) for long in (20, 21, 23))
    assert exact == pytest.approx(0, abs=1e-3)
    assert 0.2 < near < far
