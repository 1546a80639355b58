"""Serving a review, and keeping the cohort's tables in step with it."""

import multiprocessing
import os
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from scanworthy.batch.workers import follow_parent
from scanworthy.errors import InputError
from scanworthy.mri.cohort.layout import DECISIONS, LISTS, Layout
from scanworthy.mri.cohort.table import CohortTable, publish
from scanworthy.mri.review.importing import DEFAULT_REVIEWER
from scanworthy.mri.review.links import Links
from scanworthy.mri.review.routes import create_app
from scanworthy.mri.review.session import Session
from scanworthy.progress import say
from scanworthy.web.serving import listen, open_in_browser, run_until_interrupted

_LEAST_REST_S = 2
_REST_PER_WORK = 3


def serve(folder: Path, reviewers: Sequence[str], host: str, port: int | None, open_browser: bool) -> None:
    table = CohortTable.load(layout := Layout(folder.absolute()))
    layout.claim(table.report, (DECISIONS, *LISTS))
    links = Links.load(folder)
    with closing(Session(layout, table)) as session:
        with session.log() as log:
            links.add([*log.reviewers, *reviewers])
        links.add([] if links.reviewers else [DEFAULT_REVIEWER])
        listener = listen(host, port, links.port)
        links.port = listener.port
        links.save(folder)
        with listener.socket, _publishing(session):
            app = create_app(session, links, [listener.name])
            own = {name: f"{listener.url}/review/{token}" for name, token in links.reviewers.items()}
            for name, link in own.items():
                say(f"Reviewer {name}: {link}")
            say(f"Progress and agreement: {(overview := f'{listener.url}/agreement/{links.owner}')}")
            say("Every decision is saved as it is made. Ctrl-C stops the server.")
            if open_browser:
                open_in_browser(overview if len(own) > 1 else next(iter(own.values())))
            run_until_interrupted(app, listener)


@contextmanager
def _publishing(session: Session) -> Iterator[None]:
    """In another process, since writing a large cohort's tables would hold up the reviewers."""
    stopping = threading.Event()

    def keep_up() -> None:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start_publisher) as pool:
            while session.changed.wait() and not stopping.is_set():
                session.changed.clear()
                started = time.monotonic()
                try:
                    pool.submit(publish, session.layout).result()
                except (InputError, OSError) as error:
                    say(f"The decisions are saved, but the tables are behind: {error}")
                except BrokenExecutor:  # They are still written at the end.
                    return
                stopping.wait(max(_LEAST_REST_S, _REST_PER_WORK * (time.monotonic() - started)))

    session.changed.set()  # The last server may have been killed before it wrote them.
    (thread := threading.Thread(target=keep_up, daemon=True)).start()
    try:
        yield
    finally:
        stopping.set()
        session.changed.set()
        thread.join()
        publish(session.layout)
        say(f"The decisions are in {session.layout.root / DECISIONS}, and the lists in `review` beside it.")


def _start_publisher() -> None:
    follow_parent()
    if hasattr(os, "nice"):
        os.nice(10)
