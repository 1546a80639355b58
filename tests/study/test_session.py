import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from builders import read_rows, speckle, stored, ultrasound
from PIL import Image
from studies import answer_truly, make_study, prepare_study, write_pictures

from scanworthy.errors import InputError, UsageError
from scanworthy.rank import Ranker
from scanworthy.study.session import ConflictError, Session
from scanworthy.study.state import StudyState
from scanworthy.study.store import Study


def state(study):
    with closing(Study(study)) as opened:
        return StudyState(opened)


@pytest.fixture
def session(tmp_path):
    with closing(Session(make_study(tmp_path, strategy="mergesort", raters=["a", "b"]))) as session:
        yield session


def test_an_answer_is_stored_exactly_once(session):
    first = session.screen("a")
    assert session.screen("a") == first
    answer = ("a", first.question, "order", first.pictures, "", 1)
    assert session.answer(*answer) == session.answer(*answer) != first
    with pytest.raises(ConflictError):
        session.answer("a", first.question, "order", first.pictures[::-1], "", 1)
    with pytest.raises(ConflictError):
        session.answer("b", *answer[1:])
    with pytest.raises(UsageError):
        session.answer("a", session.screen("a").question, "order", first.pictures, "", 1)
    assert len(state(session.folder).standing()) == 1


def test_undo_asks_again_and_is_itself_only_an_entry(session):
    first = session.screen("a")
    screen = answer_truly(session, "a", 2)
    for _ in range(2):
        screen = session.answer("a", screen.question, "undo", [], "", 1)
    assert (sorted(screen.pictures), screen.answered, screen.can_undo) == (sorted(first.pictures), 0, False)
    with closing(Study(session.folder)) as study:
        assert [entry.action for entry in study.log()] == ["order", "order", "undo", "undo"]


def test_a_failed_write_loses_nothing_and_can_be_retried(session, monkeypatch):
    first = session.screen("a")
    answer = ("a", first.question, "order", first.pictures, "", 1)
    with monkeypatch.context() as patch:
        patch.setattr(Study, "ask", lambda study, *arguments: study._db.execute("disk full"))
        with pytest.raises(sqlite3.Error):
            session.answer(*answer)
    assert session.screen("a") == first
    assert session.answer(*answer).answered == 1


def test_an_excluded_picture_is_shown_to_no_rater(session):
    screen, theirs = session.screen("a"), session.screen("b")
    shared = next(name for name in screen.pictures if name in theirs.pictures)
    screen = session.answer("a", screen.question, "exclude", [shared], "a name", 1)
    assert shared not in screen.pictures + session.screen("b").pictures
    assert session.picture(shared, "b") is None
    session.answer("a", screen.question, "undo", [], "", 1)
    assert session.picture(shared, "b").exists()


def test_a_whole_sort_exports_its_own_order_and_a_refit_that_scale_repeats(session, run, tmp_path):
    answer_truly(session, "a")
    prepare_study([write_pictures(tmp_path / "more", [12, 200])], session.folder, raters=["=1+1"])
    assert [answer_truly(session, rater).left for rater in ("a", "b")] == [0, 0]
    options = ["--out", tmp_path / "r.csv", "--judgements", tmp_path / "j.csv"]
    assert run("rank", "export", session.folder, *options)[0] == 0
    rows = read_rows(tmp_path / "r.csv")
    levels = [int(row["item"][-7:-4]) for row in rows]
    assert levels == sorted(levels, reverse=True)
    assert [row["mergesort_rank_a"] for row in rows] == [row["rank"] for row in rows] == [str(n + 1) for n in range(16)]
    assert all(float(row["low"]) < float(row["score"]) < float(row["high"]) for row in rows)

    assert run("rank", "scale", tmp_path / "j.csv", "--out", tmp_path / "s.csv")[0] == 0
    for ours, again in zip(rows, read_rows(tmp_path / "s.csv"), strict=True):
        assert (again["item"], again["comparisons"]) == (ours["item"], ours["comparisons"])
        assert float(again["score"]) == pytest.approx(float(ours["score"]), abs=0.1)
    assert run("rank", "scale", tmp_path / "j.csv", "--out", tmp_path / "j.csv")[0] == 2
    assert "a and b agree in 100%" in run("rank", "status", session.folder)[1].out


def test_sets_never_meet_and_sides_are_random(tmp_path):
    write_pictures(tmp_path, range(20))
    lines = [f"private-{level:03}.png,{level // 4:03},{'head' if level % 2 else 'femur'}" for level in range(20)]
    (tmp_path / "t.csv").write_text("\n".join(["image,patient,set", *lines]))
    prepare_study([tmp_path / "t.csv"], tmp_path / "study")
    with closing(Session(tmp_path / "study")) as session:
        screen = session.screen("rater")
        for _ in range(80):
            screen = session.answer("rater", screen.question, "order", screen.pictures, "", 1)
    done = state(tmp_path / "study")
    assert done.items[5].patient == "001"
    assert {tuple(done.items[id].set for id in entry.items) for entry in done.standing()} == {
        ("head",) * 2,
        ("femur",) * 2,
    }
    assert 25 < sum(entry.items[0] < entry.items[1] for entry in done.standing()) < 55
    assert {entry.kind for entry in done.standing()} == {"", "random", "repeat", "easy"}


def test_a_study_survives_moving_either_folder(tmp_path):
    with closing(Session(make_study(tmp_path, strategy="mergesort"))) as session:
        screen = answer_truly(session, "rater", 3)
    study, images = (shutil.move(tmp_path / name, tmp_path / f"moved {name}") for name in ("study", "images"))
    with closing(Session(study)) as session:
        assert session.screen("rater") == screen
        assert session.picture(screen.pictures[0], "rater").exists()
    prepare_study([images], study)
    assert [item.path for item in state(study).items] == sorted(map(str, images.iterdir()))


def test_a_newer_format_is_refused_untouched(tmp_path):
    study = make_study(tmp_path)
    with closing(sqlite3.connect(study / "study.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    before = {file: file.read_bytes() for file in study.rglob("*.*")}
    with pytest.raises(InputError, match="newer"):
        prepare_study([tmp_path / "images"], study, raters=["new"])
    assert {file: file.read_bytes() for file in study.rglob("*.*")} == before


def test_pictures_hold_no_header_and_a_new_crop_replaces_them_all(tmp_path):
    frames = np.stack([speckle(seed, 0.5) for seed in range(5)])
    inputs = [
        stored(ultrasound(frames, FrameTime=50), tmp_path / "clip"),
        stored(ultrasound(frames[0]), tmp_path / "still"),
    ]
    (tmp_path / "broken.png").write_text("no")
    (error,) = prepare_study([*inputs, tmp_path / "broken.png"], tmp_path / "study")
    assert "broken.png" in str(error)
    Image.fromarray(frames[0]).save(tmp_path / "study" / "pictures" / f"{'0' * 32}.png")  # As a killed run leaves it.
    prepare_study([], tmp_path / "study", crop="0,16,96,96")
    for ending, frame_count in ((".png", 1), (".webp", 5)):
        (file,) = (tmp_path / "study" / "pictures").glob(f"*{ending}")
        with Image.open(file) as picture:
            assert (picture.size, picture.n_frames) == ((96, 80), frame_count)
    assert not any(b"Secret" in file.read_bytes() for file in (tmp_path / "study").rglob("*.*"))
    with pytest.raises(UsageError, match="cannot change"):
        prepare_study([], tmp_path / "study", strategy="mergesort")


def test_features_of_an_earlier_encoder_are_renewed_when_images_are_added(tmp_path, encoder):
    folder = make_study(tmp_path, 4, encoder=str(encoder))
    with closing(Study(folder)) as study, study.transaction():
        current = study.features(range(4))
        study._db.execute("DELETE FROM settings WHERE name = 'features_version'")
        for item in study.items():
            study.put_item(item, np.zeros(7))
    prepare_study([write_pictures(tmp_path / "more", [200])], folder)
    with closing(Study(folder)) as study:
        np.testing.assert_array_equal(study.features(range(5))[:4], current)


def test_a_guided_study_trains_a_ranker(tmp_path, run, encoder):
    (tmp_path / "images").mkdir()
    for index, quality in enumerate(np.linspace(0, 1, 70)):
        Image.fromarray(speckle(index, quality)).save(tmp_path / "images" / f"{index}.png")
    prepare_study([tmp_path / "images"], tmp_path / "study", encoder=str(encoder), crop="8,8,88,88")
    shutil.rmtree(tmp_path / "images")
    with closing(Session(tmp_path / "study")) as session:
        answer_truly(session, "rater", 150)
    with closing(Study(tmp_path / "study")) as study:
        assert StudyState(study).view("").features.shape == (70, 32)
    assert run("rank", "train", tmp_path / "study", "--out", tmp_path / "model", "--encoder", encoder)[0] == 0
    assert Ranker.load(tmp_path / "model").compare(speckle(100, 0.8), speckle(101, 0.2)).p_a_better > 0.8


def test_a_raters_name_in_another_case_is_the_same_rater(tmp_path):
    with closing(Study(make_study(tmp_path, 4, raters=["Anna", "anna"]))) as study:
        assert list(study.tokens()) == ["Anna"]
