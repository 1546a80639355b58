import json
import os
import re
import shutil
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
from scanworthy.images.frames.preprocessing import graph_inputs
from scanworthy.rank.labels import read_labels
from scanworthy.rank.training import encoders
from scanworthy.rank.training.features import encode
from scanworthy.rank.training.networks.scorer import KernelHead, Scorer
from scanworthy.rank.training.train import train
from scanworthy.training.standardising import Standardiser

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
    train(
        read_labels(table), table, table.with_name("model"), load_encoders=lambda: [encoders.timm_encoder(str(encoder))]
    )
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
    assert "scanworthy[video]" in video["error"]
    page = (tmp_path / "s.html").read_text()
    assert page.count("<img") == 15
    assert not re.search("<b>é|Secret|https?://", page)
    base_install("rank", "score", tmp_path / "cine", "--model", model, "--out", tmp_path / "s.csv")
    assert not (tmp_path / "s.html").exists()


def test_onnx_scores_are_torchs_alone_or_in_any_batch(model, encoder):
    ranker = scanworthy.rank.Ranker.load(model)
    scores = ranker.score(UNSEEN)
    assert scores == [ranker.score_frame(pixels) for pixels in UNSEEN] == ranker.score(np.stack(UNSEEN[::-1]))[::-1]
    assert ranker.score([UNSEEN[0] / 255, np.dstack([UNSEEN[0]] * 3), Image.fromarray(UNSEEN[0])]) == scores[:1] * 3

    weights = load_file(model / "weights.safetensors")
    head = Scorer(
        Standardiser(*(weights[f"standardiser.{name}"] for name in ("mean", "scale", "components", "variances"))),
        KernelHead(*(weights[f"head.{name}"] for name in ("linear", "basis", "centres", "bumps"))),
    )
    network, size = encoders.build_encoder(str(encoder))
    inputs = [graph_inputs(Image.fromarray(pixels), {"input_size": size})["pixels"] for pixels in UNSEEN]
    batch = torch.tensor(np.concatenate(inputs))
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


def test_best_saves_cropped_frames_and_a_freeze_once(tmp_path, run, model):
    live = [speckle(600 + index, 0.7 if index == 17 else 0.3) for index in range(40)]
    frames = np.stack([*live, *[speckle(1, 0.95)] * 10, 0 * live[0]])
    with_name = np.pad(frames, ((0, 0), (20, 0), (0, 0)), constant_values=255)
    clip = stored(ultrasound(with_name, FrameTime=40), tmp_path / "clip.dcm")
    options = ["--model", model, "--out", tmp_path / "best", "--crop", "0,20,96,116"]
    assert run("rank", "best", clip, *options)[0] == 0
    assert len(list((tmp_path / "best").glob("best-*"))) == 3
    assert (tmp_path / "best" / "best-2_frame-17.png").exists()
    ranker = scanworthy.rank.Ranker.load(model, crop="0,20,96,116")
    assert [score.frame for score in scanworthy.rank.best(ranker, clip, top=2)] == [40, 17]
    assert run("rank", "best", clip, *options, "--top", 1)[0] == 0
    assert sorted(file.name for file in (tmp_path / "best").glob("[!.]*")) == [
        "best-1_frame-40.png",
        "frames.csv",
        "quality.png",
    ]
    np.testing.assert_array_equal(Image.open(tmp_path / "best" / "best-1_frame-40.png"), frames[40])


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
    loaded = encoders.timm_encoder(str(encoder))
    object.__setattr__(loaded, "runtime", None)
    assert encode([(read_labels(tmp_path / "t.csv"), None)], [loaded])[0].groups.tolist() == [0, 1, 0, 0]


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


def test_evaluate_writes_the_papers_tables_and_refuses_a_test_set_that_leaks(tmp_path, run, table, encoder):
    rng, lines = np.random.default_rng(0), {"seen": [], "test": []}
    for row in read_rows(table):
        for rater in ("a", "<b>"):
            cells = row["image"], int(row["grade"]) + rng.integers(2), row["patient"], rater
            lines["seen" if row["patient"] < "035" else "test"].append(",".join(map(str, cells)))
    for name, rows in lines.items():
        table.with_name(f"{name}.csv").write_text("\n".join(["image,grade,patient,rater", *rows]))
    methods = [word for name in ("ridge", "rankiqa", "orbnet-paper") for word in ("--method", name)]
    command = ["rank", "evaluate", table.with_name("seen.csv"), "--encoder", encoder, "--out", tmp_path, *methods]
    status, printed = run(*command, "--folds", 3, "--seeds", 2, "--test", table.with_name("test.csv"))
    assert status == 0, printed.err

    assert re.search(r"Would more labels help\? (Yes|No|This data cannot tell)", printed.err)

    scores = read_rows(tmp_path / "predictions.csv")
    for row in read_rows(tmp_path / "cross_validation.csv"):
        columns = ([float(one[name]) for one in scores] for name in ("label_percentile", row["method"]))
        assert float(row["spearman"]) == pytest.approx(spearmanr(*columns).statistic, abs=0.005)
        assert 0.6 < float(row["spearman_low"]) < float(row["spearman"]) < float(row["spearman_high"])
    assert all(first["fold"] == second["fold"] for first, second in zip(scores[::2], scores[1::2], strict=True))
    assert {"spearman", "pair_accuracy", "pearson", "kendall", "ndcg_3", "ndcg_5"} < set(
        read_rows(tmp_path / "test.csv")[0]
    )
    assert [row["seeds"] for row in read_rows(tmp_path / "seeds.csv")] == ["2", "2"]
    assert 0.7 < float(read_rows(tmp_path / "raters.csv")[0]["value"]) < 0.97
    assert (tmp_path / "index.html").read_text().count("<img") == 3 + 12

    for more, message in ((["--test", table], "keep them apart"), (["--folds", 36], "35 separate patients")):
        status, printed = run(*command, *more)
        assert status == 2
        assert message in printed.err


def test_shards_and_a_rerun_give_the_table_of_one_run(tmp_path, run, table, model):
    command = ["rank", "score", table.parent, "--model", model, "--out"]
    run(*command, tmp_path / "whole.csv")
    for shard in ("1/2", "2/2"):
        assert run(*command, tmp_path / "parts.csv", "--shard", shard)[0] == 0
    assert not (tmp_path / "parts.csv").exists()
    assert "90 of 90 were done before" in run(*command, tmp_path / "parts.csv")[1].err
    assert (tmp_path / "parts.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()
    assert "done before" not in run(*command, tmp_path / "parts.csv", "--seed", 1)[1].err


def test_a_model_of_format_1_gives_the_chances_that_it_gave(tmp_path, model):
    shutil.copytree(model, tmp_path / "old")
    manifest = json.loads((model / "manifest.json").read_text())
    calibration = {"log_odds_per_score": 3.0, "familiar_distance": manifest["calibration"]["familiar_distance"]}
    del manifest["properties"]
    (tmp_path / "old" / "manifest.json").write_text(
        json.dumps(manifest | {"format_version": 1, "calibration": calibration})
    )
    result = scanworthy.rank.Ranker.load(tmp_path / "old").compare(UNSEEN[8], UNSEEN[4])
    assert result.p_a_better == pytest.approx(1 / (1 + np.exp(-3 * (result.a.score - result.b.score))))


def test_a_model_that_is_no_better_than_chance_says_so_whenever_it_scores(tmp_path, run, table, encoder):
    grades = np.random.default_rng(0).uniform(size=40).argsort().argsort() % 2  # Of two like pictures, one is good.
    table.with_name("random.csv").write_text("image,grade\n" + "".join(f"{n}.png,{g}\n" for n, g in enumerate(grades)))
    pictures, model = [table.with_name(f"{n}.png") for n in (0, 1)], tmp_path / "model"
    for command in (
        ("train", table.with_name("random.csv"), "--encoder", encoder, "--out", model),
        ("score", *pictures, "--model", model, "--out", tmp_path / "scores.csv", "--report"),
        ("compare", *pictures, "--model", model),
    ):
        assert run("rank", *command)[1].err.count("no better than chance") == 1
    assert "no better than chance" in (tmp_path / "scores.html").read_text()
    assert [one.path for one in read_labels(tmp_path / "scores.csv")] == pictures
    with pytest.warns(UserWarning, match="no better than chance"):
        scanworthy.rank.Ranker.load(model).score(pictures)
