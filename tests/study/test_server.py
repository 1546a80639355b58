import re

import httpx
import pytest
from studies import Server, make_study


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(make_study(tmp_path_factory.mktemp("served"), raters=["a", "b"])) as server:
        yield server


@pytest.fixture(scope="module")
def client():
    with httpx.Client(trust_env=False) as client:
        yield client


def test_every_route_needs_the_right_token(server, client):
    root, token = server.links["a"].split("/rate/")
    picture = client.get(f"{server.links['a']}/screen").json()["pictures"][0]
    assert root.startswith("http://127.0.0.1:")
    assert client.get(f"{root}/pictures/{token}/{picture}").content.startswith(b"\x89PNG")
    for path in (
        "/",
        "/rate/é",
        "/rate/x/screen",
        f"/pictures/x/{picture}",
        f"/owner/{token}",
        f"/owner/{token}/results",
    ):
        assert client.get(root + path).status_code == 403
    assert client.post(f"{root}/owner/{token}/rater", json={"name": "c"}).status_code == 403
    for path in ("/docs", "/openapi.json", f"/pictures/{token}/..%2Fstudy.sqlite", f"/pictures/{token}/0"):
        assert client.get(root + path).status_code == 404


def test_host_origin_and_size_are_checked(server, client):
    link = server.links["a"]
    assert client.get(link, headers={"Host": "localhost:1234"}).status_code == 200
    assert client.get(link, headers={"Host": "other.example"}).status_code == 403
    assert client.post(f"{link}/answer", json={}, headers={"Origin": "http://other.example"}).status_code == 403
    assert client.post(f"{link}/answer", content=bytes(20_000)).status_code == 413


def test_a_rater_is_told_nothing_of_files_or_others(server, client):
    screen = client.get(f"{server.links['a']}/screen")
    assert not re.search(r'private|"b"|random|repeat', screen.text)
    assert all(re.fullmatch(r"[0-9a-f]{32}\.png", name) for name in screen.json()["pictures"])


def test_an_acknowledged_answer_survives_a_kill_and_a_retry(tmp_path, client):
    study = make_study(tmp_path)
    with Server(study) as first:
        link = first.links["rater"]
        screen = client.get(f"{link}/screen").json()
        answer = {"question": screen["question"], "action": "tie", "pictures": screen["pictures"]}
        acknowledged = client.post(f"{link}/answer", json=answer).json()
    with Server(study) as second:
        assert second.links == first.links
        again = client.post(f"{link}/answer", json=answer).json()
    assert (again["answered"], again["question"]) == (1, acknowledged["question"])
