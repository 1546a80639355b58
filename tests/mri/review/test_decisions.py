import shutil
import sqlite3
import threading
import uuid
from contextlib import closing, suppress

import httpx
import pytest
from builders import read_rows
from cohorts import ReviewServer, made_up_row, publish_rows
from fastapi.testclient import TestClient
from sklearn.metrics import cohen_kappa_score

from scanworthy.mri.cohort.decisions import read_decisions
from scanworthy.mri.cohort.layout import Layout
from scanworthy.mri.cohort.table import CohortTable, publish
from scanworthy.mri.review.agreement import kappa
from scanworthy.mri.review.links import Links
from scanworthy.mri.review.routes import create_app
from scanworthy.mri.review.session import Session

VERDICTS = ("fail", "review", "pass", "pass")


@pytest.fixture
def folder(tmp_path):
    return publish_rows(
        tmp_path / "qc", [made_up_row(n, "", verdict, "one visit") for n, verdict in enumerate(VERDICTS)]
    )


@pytest.fixture
def client(folder):
    layout, links = Layout(folder), Links(owner="owner", reviewers={"Ann": "ann", "Bo": "bo"})
    with closing(Session(layout, CohortTable.load(layout))) as session:
        yield TestClient(create_app(session, links), base_url="http://localhost")


def body(scan, decision, **more):
    return {"key": str(uuid.uuid4()), "scan_id": f"{scan:016x}", "decision": decision} | more


def decide(client, who, scan, decision, **more):
    return client.post(f"/review/{who}/decision", json=body(scan, decision, **more))


def column(path, name):
    return [row[name] for row in read_rows(path)]


def test_decisions_reach_the_table_the_lists_and_the_page(folder, client):
    decide(client, "ann", 0, "accept", artefacts=["noise", "motion"], comment="=1+1 <b>")
    for who, decision in (("ann", "accept"), ("bo", "reject")):
        decide(client, who, 1, decision)
    decide(client, "bo", 3, "reject")
    publish(Layout(folder))
    assert column(folder / "scans.tsv", "decision") == ["accept", "disputed", "", "reject"]
    assert column(folder / "scans.tsv", "best_run") == ["false", "false", "true", "false"]
    lists = [column(folder / "review" / f"{name}.tsv", "path") for name in ("keep", "exclude", "unsettled")]
    assert [[path[-5] for path in paths] for paths in lists] == [["0", "2"], ["3"], ["1"]]
    assert column(folder / "review" / "ratings.csv", "mean_rating") == ["4", "2.5", "1"]
    first = read_rows(folder / "decisions.tsv")[0]
    assert (first["reviewer"], first["artefacts"], first["comment"]) == ("Ann", "motion noise", "'=1+1 <b>")
    assert "=1+1 &lt;b&gt;" in (folder / "index.html").read_text()


def test_a_retry_is_stored_once_a_stale_tab_changes_nothing_and_undo_only_adds(folder, client):
    sent = body(0, "accept")
    first, again = (client.post("/review/ann/decision", json=sent).json() for _ in range(2))
    assert first == again
    assert decide(client, "ann", 0, "reject").status_code == 409
    last = decide(client, "ann", 0, "reject", replaces=first["last"]["id"]).json()["last"]
    assert client.post("/review/bo/undo", json={"key": "another's", "entry": last["id"]}).status_code == 409
    undone = client.post("/review/ann/undo", json={"key": "ann's own", "entry": last["id"]}).json()
    assert undone["own"] == first["own"]
    with closing(sqlite3.connect(folder / "decisions.sqlite")) as log:
        assert log.execute("SELECT decision FROM log").fetchall() == [("accept",), ("reject",), ("",)]


def test_reviewers_are_blind_to_each_other_until_done(client):
    for scan, decision in ((0, "accept"), (1, "reject"), (2, "reject")):
        decide(client, "bo", scan, decision, comment=f"secret {scan}")
    answers = [
        decide(client, "ann", 0, "reject"),
        *map(client.get, ("/review/ann/queue", "/agreement/ann", "/agreement/owner")),
    ]
    assert not any("secret" in answer.text for answer in answers)
    assert "/review/bo" not in answers[2].text
    decide(client, "ann", 1, "reject")
    own, all_of_it = (client.get(f"/agreement/{who}").text for who in ("ann", "owner"))
    assert ("secret 0" in own, "Where they differ: 1" in own) == (True, True)
    assert "overruled the model in 2 of 3" in all_of_it
    assert {client.get(path).status_code for path in ("/review/owner/queue", "/agreement/x", "/review/é")} == {403}


def test_kappa_is_cohens():
    first, second = "aarsaarrsa", "arrsaaarra"
    assert kappa(list(zip(first, second, strict=True))) == pytest.approx(cohen_kappa_score(list(first), list(second)))


def test_a_killed_server_has_stored_all_that_it_acknowledged(tmp_path):
    """benchmarks/review_speed.py does this fifty times."""
    folder, acknowledged = publish_rows(tmp_path, [made_up_row(n) for n in range(3000)]), []
    for attempt in range(2):
        with ReviewServer(folder) as server, httpx.Client(trust_env=False) as client, suppress(httpx.TransportError):
            for scan in range(1500 * attempt, 1500 * (attempt + 1)):
                client.post(f"{server.links['reviewer']}/decision", json=body(scan, "accept")).raise_for_status()
                acknowledged.append(f"{scan:016x}")
                if scan % 1500 == 5:
                    threading.Timer(0.02, server.process.kill).start()
    assert set(acknowledged) <= set(read_decisions(folder))


def test_decisions_go_to_another_folder_whole_and_once(tmp_path, folder, client, run):
    decide(client, "ann", 1, "unsure", comment='=1+1 "é"', artefacts=["blur"])
    publish(Layout(folder))
    other = publish_rows(tmp_path / "other", [made_up_row(1)])
    for said in ("1 taken", "1 here already"):
        status, printed = run("mri", "review", other, "--import", folder / "decisions.tsv")
        assert (status, said in printed.err) == (0, True)
    assert read_rows(other / "decisions.tsv") == read_rows(folder / "decisions.tsv")
    assert read_decisions(other)[f"{1:016x}"]["Ann"].comment == '=1+1 "é"'


def test_an_edited_table_of_decisions_is_taken_in_and_an_older_one_changes_nothing(tmp_path, folder, client, run):
    decide(client, "ann", 1, "unsure")
    publish(Layout(folder))
    (own := folder / "decisions.tsv").write_text(own.read_text().replace("unsure", "Reject"))
    assert run("mri", "review", folder, "--import", own)[0] == 0
    (old := tmp_path / "old.csv").write_text(
        f"scan_id,reviewer,decision,time\n{1:016x},ann,accept,2020-01-01T00:00:00Z"
    )
    assert run("mri", "review", folder, "--import", old)[0] == 0
    assert [(row["reviewer"], row["decision"]) for row in read_rows(own)] == [("Ann", "reject")]


def test_an_older_copy_brings_back_nothing_that_was_corrected_or_undone(tmp_path, folder, client, run):
    decide(client, "ann", 0, "accept")
    last = decide(client, "ann", 1, "unsure").json()["last"]
    publish(Layout(folder))
    copy = shutil.copy(own := folder / "decisions.tsv", tmp_path)
    client.post("/review/ann/undo", json={"key": "ann's own", "entry": last["id"]})
    publish(Layout(folder))
    own.write_text(own.read_text().replace("accept", "reject"))
    assert "--import" in run("mri", "review", folder)[1].err
    for file in (own, copy):
        assert run("mri", "review", folder, "--import", file)[0] == 0
    assert column(own, "decision") == ["reject"]
    (tmp_path / "d.csv").write_text("path,decision\nscan0.nii,undecided")
    assert run("mri", "review", folder, "--import", tmp_path / "d.csv", "--reviewer", "Ann")[0] == 0
    assert column(own, "decision") == []


def test_an_export_of_the_earlier_page_finds_its_scans_in_a_renamed_folder(tmp_path, run):
    places = [("new/1/T1.nii", ""), ("new/2/T1.nii", ""), ("new/dicom", "3 T1"), ("new/dicom", "4 T1")]
    folder = publish_rows(tmp_path / "qc", [made_up_row(n, path=p, series=s) for n, (p, s) in enumerate(places)])
    lines = [
        '"/old/2/T1.nii","","pass","reject"',
        '"/old/dicom","4 T1","fail","accept"',
        '"/old/3/T1.nii","","pass","accept"',
    ]
    text = "path,series,verdict,decision,time\n" + "".join(f'{line},"2026-10-01T10:00:00.000Z"\n' for line in lines)
    (export := tmp_path / "decisions.csv").write_text(text)
    status, printed = run("mri", "review", folder, "--import", export, "--reviewer", "Bo")
    assert (status, "Row 4" in printed.err) == (1, True)
    assert column(folder / "scans.tsv", "decision") == ["", "reject", "", "accept"]
    assert column(shutil.move(folder, tmp_path / "moved") / "decisions.tsv", "reviewer") == ["Bo", "Bo"]


@pytest.mark.parametrize("row", ["0000000000000001,maybe,", "1E+15,accept,", "0000000000000001,accept,yesterday"])
def test_one_bad_row_stops_a_whole_import(tmp_path, folder, run, row):
    (file := tmp_path / "d.csv").write_text(f"scan_id,decision,time\n0000000000000000,accept,\n{row}\n")
    status, printed = run("mri", "review", folder, "--import", file)
    assert (status, "Row 3" in printed.err, read_decisions(folder)) == (2, True, None)
