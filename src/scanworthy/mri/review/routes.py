"""The routes. Handlers are plain functions, so that none of their work blocks the event loop."""

import json
import threading
from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal

from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse, Response
from pydantic import BaseModel, Field

from scanworthy.artefacts import ARTEFACTS
from scanworthy.cores import allowed_cores
from scanworthy.errors import InputError
from scanworthy.images.volumes.scene import HEADERS
from scanworthy.mri.cohort.decisions import Decision
from scanworthy.mri.cohort.sites import Row
from scanworthy.mri.review.agreement import agreement_page
from scanworthy.mri.review.links import Links
from scanworthy.mri.review.scenes import page_pictures, scene_of
from scanworthy.mri.review.session import ConflictError, Session
from scanworthy.web.serving import guarded_app

_STATIC = Path(__file__).parent / "static"
_NOT_VALID = "This link is not valid. Ask for yours from whoever started the review."


class Change(BaseModel):
    """`since` is how many of the log's entries the page knows of."""

    key: str = Field(min_length=8, max_length=64)
    since: int = Field(default=0, ge=0)


class NewDecision(Change):
    scan_id: str = Field(max_length=64)
    decision: Literal["accept", "reject", "unsure"]
    artefacts: list[str] = Field(default=[], max_length=len(ARTEFACTS))
    comment: str = Field(default="", max_length=2000)
    replaces: int | None = None


class Undo(Change):
    entry: int


def create_app(session: Session, links: Links, host_names: Collection[str] = ()) -> FastAPI:
    app = guarded_app(_STATIC, host_names)
    # Each scan that is being prepared takes a core, and a few hundred MB.
    preparing = threading.Semaphore(min(4, allowed_cores()))

    def reviewer(token: str) -> str:
        if (name := links.reviewer(token)) is None:
            raise HTTPException(403, _NOT_VALID)
        return name

    def scan(token: str, scan_id: str) -> Row:
        reviewer(token)
        if scan_id not in session.scans:
            raise HTTPException(404, "There is no such scan in this cohort.")
        return session.scans[scan_id]

    @app.exception_handler(ConflictError)
    def conflict(request: Request, error: ConflictError) -> JSONResponse:
        return JSONResponse(
            {"detail": "Your decisions have changed since this page showed them, perhaps in another tab."}, 409
        )

    @app.get("/")
    def home() -> None:
        raise HTTPException(403, _NOT_VALID)

    @app.get("/review/{token}")
    def page(token: str) -> FileResponse:
        reviewer(token)
        return FileResponse(_STATIC / "review.html")

    @app.get("/review/{token}/queue")
    def queue(token: str) -> JSONResponse:
        name, team = reviewer(token), list(links.reviewers)
        return JSONResponse(session.queue(name) | {"team": len(team), "place": team.index(name)})

    @app.get("/review/{token}/scans/{scan_id}")
    def facts(token: str, scan_id: str) -> Response:
        scan(token, scan_id)
        return Response(json.dumps(session.facts(scan_id)), media_type="application/json")  # A path need not be UTF-8.

    @app.get("/review/{token}/scans/{scan_id}/scene")
    def scene(token: str, scan_id: str) -> Response:
        row = scan(token, scan_id)
        try:
            with preparing:
                return Response(scene_of(row, session.table, session.layout).packed(), headers=HEADERS)
        except InputError as error:
            raise HTTPException(410, error.finding) from None

    @app.get("/review/{token}/scans/{scan_id}/pictures")
    def pictures(token: str, scan_id: str) -> list[str]:
        return page_pictures(scan(token, scan_id), session.layout)

    @app.post("/review/{token}/decision")
    def decide(token: str, body: NewDecision) -> dict[str, Any]:
        scan(token, body.scan_id)
        tags = " ".join(name for name in ARTEFACTS if name in body.artefacts)
        comment = " ".join(body.comment.encode(errors="replace").decode().split())
        made = Decision(body.scan_id, "", reviewer(token), body.decision, tags, comment, key=body.key)
        return session.decide(made, body.replaces, body.since)

    @app.post("/review/{token}/undo")
    def undo(token: str, body: Undo) -> dict[str, Any]:
        return session.undo(reviewer(token), body.key, body.entry, body.since)

    @app.get("/agreement/{token}")
    def agreement(token: str, unblinded: bool = False) -> HTMLResponse:
        page = agreement_page(session, links, None if links.is_owner(token) else reviewer(token), unblinded)
        return HTMLResponse(page.encode(errors="backslashreplace"))

    return app
