import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from builders import base_install, read_rows, speckle, stored, ultrasound
from PIL import Image
from safetensors.torch import load_file
from scipy.stats import spearmanr

import scanworthy
from scanworthy.networks.orbnet import Scorer
from scanworthy.rank.labels import read_labels
from scanworthy.rank.pixels import encoder_input
from scanworthy.training.rank import encoders
from scanworthy.training.rank.features import encode
from scanworthy.training.rank.train import train

QUALITIES = np.linspace(0.1, 0.9, 12)
UNSEEN = [speckle(500 + index, quality) for index, quality in enumerate(QUALITIES)]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    lines = ["image,grade,patient"]
    for index, quality in enumerate(np.random.default_rng(0).uniform(size=90)):
        Image.fromarray(speckle(index, quality)).save(folder / f"{index}.png")
        lines.append(f"{index}.png,{int(5 * quality)},{index // 2:03}")
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder / "labels.csv"


@pytest.fixture(scope="module")
def model(table, encoder):
    train(read_labels(table), table, table.with_name("model"), encoder_name=str(encoder))
    return table.with_name("model")


def test_scoring_needs_no_torch_and_survives_a_bad_file(tmp_path, model):
    for index, pixels in enumerate(UNSEEN):
        Image.fromarray(pixels).save(tmp_path / f"a{index:02} <b>é.png")
    (tmp_path / "broken.png").write_bytes((tmp_path / "a00 <b>é.png").read_bytes()[:900])
    stored(ultrasound(np.stack(UNSEEN[:2]), FrameTime=50), tmp_path / "cine")
    Image.fromarray(np.indices((96, 96)).sum(axis=0) // 8 % 2 == 0).save(tmp_path / "menu.png")
    (tmp_path / "video.mp4").touch()
    done = base_install("rank", "score", tmp_path, "--model", model, "--out", tmp_path / "s.csv", "--report")
    assert (done.returncode, done.stdout) == (1, ""), done.stderr

    *stills, broken, first, second, menu, video = read_rows(tmp_path / "s.csv")
    assert spearmanr([float(row["score"]) for row in stills], QUALITIES).statistic > 0.9
    assert spearmanr([int(row["rank"]) for row in stills], QUALITIES).statistic < -0.9
    assert all(row["frame"] == "" and row["unfamiliar"] == "false" and float(row["spread"]) > 0 for row in stills)
    assert (first["frame"], second["frame"], second["time_s"]) == ("0", "1", "0.05")
    assert (first["score"], first["rank"]) == (stills[0]["score"], stills[0]["rank"])
    assert (menu["unfamiliar"], menu["rank"], broken["score"]) == ("true", "", "")
    assert "truncated" in broken["error"]
    assert ".[video]" in video["error"]
    page = (tmp_path / "s.html").read_text()
    assert page.count("<img") == 15
    assert not re.search("<b>é|Secret|https?://", page)


def test_onnx_scores_are_torchs_alone_or_in_any_batch(model, encoder):
    ranker = scanworthy.rank.Ranker.load(model)
    scores = ranker.score(UNSEEN)
    assert scores == [ranker.score_frame(pixels) for pixels in UNSEEN] == ranker.score(np.stack(UNSEEN[::-1]))[::-1]
    assert ranker.score([UNSEEN[0] / 255, np.dstack([UNSEEN[0]] * 3), Image.fromarray(UNSEEN[0])]) == scores[:1] * 3

    weights = load_file(model / "weights.safetensors")
    head = Scorer(weights["mean"], weights["scale"], weights["usual"], weights["basis"])
    head.load_state_dict(weights)
    network, size = encoders.build_encoder(str(encoder))
    batch = torch.tensor(np.concatenate([encoder_input(Image.fromarray(pixels), size) for pixels in UNSEEN]))
    with torch.no_grad():
        expected = head(*network(batch), torch.tensor(ranker.masks))[0]
    np.testing.assert_allclose([[s.score, *s.passes] for s in scores], expected.T, atol=1e-4)


def test_compare(tmp_path, run, model):
    for name, pixels in (("poor", UNSEEN[1]), ("good", UNSEEN[-2]), ("black", 0 * UNSEEN[0])):
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")

    def compare(a, b):
        status, printed = run(
            "rank", "compare", tmp_path / f"{a}.png", tmp_path / f"{b}.png", "--model", model, "--json"
        )
        assert status == 0
        answer = json.loads(printed.out)
        return answer["p_a_better"], answer["mc_dropout_share"]

    chance, share = compare("good", "poor")
    assert chance > 0.9
    assert share == 1
    assert compare("poor", "good") == pytest.approx((1 - chance, 0))
    assert compare("good", "good") == (0.5, 0.5)
    assert compare("good", "black") == (None, None)


def test_best_saves_cropped_live_frames(tmp_path, run, model):
    live = [speckle(600 + index, 0.7 if index == 17 else 0.3) for index in range(40)]
    frames = np.stack([*live, *[speckle(1, 0.95)] * 10, 0 * live[0]])
    with_name = np.pad(frames, ((0, 0), (20, 0), (0, 0)), constant_values=255)
    clip = stored(ultrasound(with_name, FrameTime=40), tmp_path / "clip.dcm")
    options = ["--model", model, "--out", tmp_path / "best", "--crop", "0,20,96,116"]
    assert run("rank", "best", clip, *options)[0] == 0
    assert len(list((tmp_path / "best").glob("best-*"))) == 3
    assert run("rank", "best", clip, *options, "--top", 1)[0] == 0
    assert sorted(file.name for file in (tmp_path / "best").iterdir()) == [
        "best-1_frame-17.png",
        "frames.csv",
        "quality.png",
    ]
    np.testing.assert_array_equal(Image.open(tmp_path / "best" / "best-1_frame-17.png"), live[17])


def test_the_label_table_is_never_overwritten(run, table, model):
    before = table.read_bytes()
    assert run("rank", "score", table.parent, "--model", model, "--out", table)[0] == 2
    assert table.read_bytes() == before


def test_features_are_cached_by_content_and_copies_stay_together(tmp_path, table, encoder, model):
    (tmp_path / "copy.png").write_bytes((table.parent / "0.png").read_bytes())
    rows = [
        f"{table.parent}/0.png,1,a",
        f"{table.parent}/1.png,2,b",
        "copy.png,1,c",
        f"{table.parent}/2.png,3,c",
    ]
    (tmp_path / "t.csv").write_text("\n".join(["image,grade,patient", *rows]))
    loaded = encoders.load_encoder(str(encoder))
    object.__setattr__(loaded, "runtime", None)
    assert encode(read_labels(tmp_path / "t.csv"), loaded, None).groups.tolist() == [0, 1, 0, 0]


def test_the_papers_recipe_learns_from_pairs_and_remembers_its_crop(tmp_path, run, table, encoder):
    grades = [(row["image"], row["grade"]) for row in read_rows(table)]
    pairs = [
        sorted((grades[a], grades[(a + step) % 90]), key=lambda item: item[1]) for a in range(90) for step in (1, 7, 20)
    ]
    lines = [f"{better},{worse},{high == low}" for (worse, low), (better, high) in pairs]
    table.with_name("pairs.csv").write_text("\n".join(["better,worse,tie", *lines]))
    options = ["--out", tmp_path / "m", "--encoder", encoder, "--recipe", "paper", "--crop", "0,10,96,96"]
    assert run("rank", "train", table.with_name("pairs.csv"), *options)[0] == 0
    ranker = scanworthy.rank.Ranker.load(tmp_path / "m")
    scores = ranker.score(UNSEEN)
    assert spearmanr([score.score for score in scores], QUALITIES).statistic > 0.85
    assert ranker.score(np.where(np.arange(96)[:, None] < 10, 255, UNSEEN[0]).astype(np.uint8)) == scores[:1]


@pytest.mark.parametrize(("grades", "message"), [("111111", "all equal"), ("123", "3 separate patients")])
def test_too_little_to_learn_from(tmp_path, run, table, grades, message):
    (tmp_path / "t.csv").write_text(
        "image,grade\n" + "".join(f"{table.parent}/{i}.png,{g}\n" for i, g in enumerate(grades))
    )
    status, printed = run("rank", "train", tmp_path / "t.csv", "--out", tmp_path / "m")
    assert status == 2
    assert message in printed.err


def test_the_walk_through_runs(tmp_path, encoder):
    script = Path(__file__).parents[2] / "examples" / "rank_walkthrough.py"
    command = [sys.executable, script, tmp_path, "--encoder", encoder]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"HF_HUB_OFFLINE": "1"})
    assert done.returncode == 0, done.stderr
    assert list((tmp_path / "best").glob("best-1_*.png"))
