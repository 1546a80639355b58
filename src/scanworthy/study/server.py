"""Serving a study, and saying where."""

from contextlib import closing
from pathlib import Path

from scanworthy.progress import say
from scanworthy.study.refitter import Refitter
from scanworthy.study.routes import create_app
from scanworthy.study.session import Session
from scanworthy.study.store import Study
from scanworthy.web.serving import listen, open_in_browser, run_until_interrupted


def serve(folder: Path, host: str, port: int | None, open_browser: bool) -> None:
    with closing(Study(folder)) as study:
        listener = listen(host, port, study.settings().get("port", 0))
        study.configure(port=listener.port, url=listener.url)
    with listener.socket, closing(Session(folder)) as session, closing(Refitter(folder)) as refitter:
        app = create_app(session, refitter, [listener.name])
        announce(folder, open_browser)
        say("Every answer is saved as it is given. Ctrl-C stops the server.")
        run_until_interrupted(app, listener)


def announce(folder: Path, open_browser: bool) -> None:
    with closing(Study(folder)) as study:
        settings, tokens = study.settings(), study.tokens()
    owner_link = f"{settings.get('url', '')}/owner/{settings['owner_token']}"
    say(f"Owner (check the pictures for names, then see results): {owner_link}")
    for name, token in tokens.items():
        say(f"Rater {name}: {settings.get('url', '')}/rate/{token}")
    if open_browser:
        open_in_browser(owner_link)
