"""What the owner changes while a study runs."""

from contextlib import closing

import numpy as np
import pytest
from builders import read_rows, speckle, stored, ultrasound
from PIL import Image
from studies import answer_truly, make_study, prepare_study

from scanworthy.cli.study_labels import study_examples
from scanworthy.errors import InputError
from scanworthy.images.frames.read import read_frames
from scanworthy.rank.labels import read_labels
from scanworthy.study.session import Session
from scanworthy.study.state import StudyState
from scanworthy.study.store import Study


def state(study):
    with closing(Study(study)) as opened:
        return StudyState(opened)


def test_a_lost_file_is_excluded_from_a_new_crop_and_a_repainted_one_keeps_its_place(tmp_path):
    study = make_study(tmp_path, 6)
    lost, repainted, swapped, *_ = sorted((tmp_path / "images").iterdir())[::-1]
    lost.rename(tmp_path / "away.png")
    pixels = np.array(Image.open(repainted))
    pixels[:8] = 0
    Image.fromarray(pixels).save(repainted)
    Image.fromarray(speckle(0, 0.5)).save(swapped)
    (error,) = prepare_study([tmp_path / "images"], study, crop="0,0,50,50")
    assert lost.name in str(error)
    now = state(study)
    assert (len(now.items), sorted(now.exclusions)) == (7, [3, 5])
    assert np.asarray(Image.open(study / "pictures" / now.items[4].picture)).tolist() == pixels[:50, :50].tolist()

    (tmp_path / "t.csv").write_text(f"image\nimages/{lost.name}\n")
    assert len(prepare_study([tmp_path / "t.csv"], study)) == 1
    (tmp_path / "away.png").rename(lost)
    prepare_study([], study)
    assert np.asarray(Image.open(study / "pictures" / state(study).items[5].picture)).shape == (50, 50)
    (tmp_path / "images").rename(tmp_path / "unplugged")
    with pytest.raises(InputError):
        prepare_study([], study, crop="0,0,40,40")
    assert state(study).settings["crop"] == "0,0,50,50"


def test_a_raters_undo_leaves_the_owners_exclusion(tmp_path):
    with closing(Session(make_study(tmp_path, strategy="mergesort"))) as session:
        name = (screen := session.screen("rater")).pictures[0]
        screen = session.answer("rater", screen.question, "exclude", [name], "dark", 1)
        assert state(session.folder).answered("rater") == 0
        session.set_excluded(name, "a name")
        session.answer("rater", screen.question, "undo", [], "", 1)
        assert session.picture(name, "rater") is None
        session.set_excluded(name, None)
        assert session.picture(name, "rater")


def test_a_finished_sort_stays_finished_and_is_exported_in_its_own_order(tmp_path, run):
    with closing(Session(study := make_study(tmp_path, 20, strategy="mergesort", raters=["a", "typo"]))) as session:
        screen = session.screen("typo")
        session.answer("typo", screen.question, "order", screen.pictures, "", 1)
        session.remove_rater("typo")
        answer_truly(session, "a")
        for item in state(study).items[5:15:3]:
            session.set_excluded(item.picture, "a name")
        assert not session.screen("a").pictures
    assert {entry.rater for entry in state(study).standing()} == {"a"}
    assert run("rank", "export", study, "--out", tmp_path / "r.csv", "--judgements", tmp_path / "j.csv")[0] == 0
    rows = read_rows(tmp_path / "r.csv")[:16]
    assert [row["item"] for row in rows] == sorted((row["item"] for row in rows), reverse=True)
    assert [row["rank"] for row in rows] == [row["mergesort_rank"] for row in rows] == [str(n + 1) for n in range(16)]
    assert all(row["refit_rank"] for row in rows)
    for table in ("r.csv", "j.csv"):
        examples = read_labels(tmp_path / table)
        assert (len(examples), str(max(examples, key=lambda one: one.percentile).path)) == (16, rows[0]["item"])


def test_clips_are_learnt_from_lossless_frames_and_exported_frames_are_read_back(tmp_path, run):
    frames = np.stack([speckle(seed, 0.5) for seed in range(4)])
    stored(ultrasound(frames, FrameTime=50), tmp_path / "clip")
    (tmp_path / "t.csv").write_text("image,frame\nclip,\nclip,2\n")
    prepare_study([tmp_path / "t.csv"], study := tmp_path / "study", strategy="mergesort")
    with closing(Session(study)) as session:
        answer_truly(session, "rater")
    learnt = [[np.asarray(f.picture).tolist() for f in read_frames(one.path)] for one in study_examples(study, None)[0]]
    assert sorted(learnt, key=len) == [frames[2:3].tolist(), frames.tolist()]
    run("rank", "export", study, "--out", tmp_path / "r.csv")
    assert {(one.path.name, one.frame) for one in read_labels(tmp_path / "r.csv")} == {("clip", None), ("clip", 2)}
