import itertools
import os

import jobs
import pytest

from scanworthy.batch import runner
from scanworthy.batch.contents import content_digests
from scanworthy.batch.records import Records, signature
from scanworthy.batch.workers import Workers
from scanworthy.outputs import Outputs


def run(folder, settings="", extras=(), batch_size=1):
    records = Records(folder / ".records", Outputs(folder, "test"))
    contents = content_digests(sorted(folder.glob("*.in")), records)
    tasks = [runner.Task(file.stem, signature(content, settings), file) for file, content in contents.items()]
    job = runner.Job(jobs.work, records, "Test", extras)
    return {task.subject.stem: record for task, record in runner.run(job, tasks, Workers(2), batch_size)}


def write(folder, **texts):
    for name, text in texts.items():
        (folder / f"{name}.in").write_text(text)


def times_done(folder):
    return {log.stem: len(log.read_text()) for log in folder.glob("*.log")}


@pytest.mark.parametrize("batch_size", [1, 3])
def test_a_crash_or_a_bad_file_costs_one_row(tmp_path, batch_size):
    write(tmp_path, a="1", b="crash", c="3", d="bad", e="5")
    records = run(tmp_path, batch_size=batch_size)
    assert [records[name].rows for name in "ace"] == [[{"text": text, "threads": "1"}] for text in "135"]
    assert "died" in records["b"].failure
    assert records["d"].failure == "It is bad."


def test_a_rerun_does_only_what_is_new_changed_missing_or_failed(tmp_path):
    write(tmp_path, same="1", changed="2", lost="3", failed="bad", damaged="4", spoilt="5")
    run(tmp_path)
    before = (tmp_path / "changed.in").stat()
    write(tmp_path, changed="9", new="6", spoilt="bad")
    os.utime(tmp_path / "changed.in", ns=(before.st_atime_ns, before.st_mtime_ns))
    (tmp_path / "lost.out").unlink()
    (tmp_path / ".records" / "damaged.json").write_text('{"signa')
    assert run(tmp_path)["changed"].rows[0]["text"] == "9"
    assert times_done(tmp_path) == {"same": 1, "new": 1} | dict.fromkeys(
        ["changed", "lost", "failed", "damaged", "spoilt"], 2
    )
    assert not (tmp_path / "spoilt.out").exists()


def test_other_settings_or_more_outputs_redo_the_work_and_fewer_do_not(tmp_path):
    write(tmp_path, a="1")
    for options, count in (({}, 1), ({"extras": ("maps",)}, 2), ({}, 2), ({"settings": "other"}, 3)):
        run(tmp_path, **options)
        assert times_done(tmp_path) == {"a": count}


def test_a_full_disk_stops_the_run_and_keeps_what_was_done(tmp_path):
    write(tmp_path, a="1", b="2")
    run(tmp_path)
    write(tmp_path, c="full")
    with pytest.raises(OSError, match="No space"):
        run(tmp_path)
    write(tmp_path, c="3")
    assert len(run(tmp_path)) == 3
    assert times_done(tmp_path) == {"a": 1, "b": 1, "c": 2}


def test_tasks_that_would_not_fit_in_memory_together_take_turns(monkeypatch):
    monkeypatch.setattr("scanworthy.batch.workers.allowed_bytes", lambda: 4 * 2**30)
    for needed, overlap in ((2**20, True), (2**31, False)):
        spans = sorted(span for _, span in Workers(2).run(jobs.nap, range(6), lambda task, needed=needed: needed))
        assert any(later[0] < earlier[1] for earlier, later in itertools.pairwise(spans)) == overlap


def test_a_worker_that_is_stopped_leaves_no_temporary_file(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    results = Workers(1).run(jobs.litter, range(2))
    assert next(results)[1].startswith(str(tmp_path))
    results.close()
    assert not list(tmp_path.iterdir())
