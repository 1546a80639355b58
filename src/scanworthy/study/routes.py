"""The routes. Handlers are plain functions, so that none of their work blocks the event loop."""

import io
from collections.abc import Collection
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

from fastapi import FastAPI, HTTPException, Query, Request
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse, Response
from PIL import Image
from pydantic import BaseModel, Field

from scanworthy.images.volumes import scene
from scanworthy.images.volumes.sheets import middle_of_sheet, scene_of_sheet
from scanworthy.study.pages import owner_page, results_page
from scanworthy.study.pictures import single_frames
from scanworthy.study.refitter import Refitter
from scanworthy.study.session import ConflictError, Screen, Session
from scanworthy.study.state import StudyState
from scanworthy.study.store import LOOP_ENDING, OWNER, SLICES_ENDING, Study, scene_name
from scanworthy.web.serving import guarded_app

_STATIC = Path(__file__).parent / "static"
Page = Annotated[int, Query(ge=1, le=10**6)]


class Answer(BaseModel):
    question: str = Field(max_length=64)
    action: Literal["order", "tie", "exclude", "undo"]
    pictures: list[str] = Field(default=[], max_length=12)
    reason: str = Field(default="", max_length=500)
    seconds: float = Field(default=0, ge=0)


class Exclusion(BaseModel):
    picture: str = Field(max_length=64)
    reason: str | None = Field(default=None, max_length=500)


class RaterChange(BaseModel):
    name: str
    remove: bool = False


def create_app(session: Session, refitter: Refitter, host_names: Collection[str] = ()) -> FastAPI:
    app = guarded_app(_STATIC, host_names)

    def holder(token: str, owner: bool | None) -> str:
        name = session.holder(token)
        if name is None or owner not in (None, name == OWNER):
            raise HTTPException(403, "This link is not valid. Ask the study's owner for yours.")
        return name

    @app.exception_handler(ConflictError)
    def conflict(request: Request, error: ConflictError) -> JSONResponse:
        return JSONResponse({"detail": "The question has changed, by the owner or in another tab."}, 409)

    @app.get("/")
    def home() -> None:
        holder("", owner=None)

    def stored(token: str, name: str, ending: str = "") -> Path:
        path = session.picture(name, holder(token, owner=None))
        if path is None or not name.endswith(ending) or not path.is_file():
            raise HTTPException(404, "There is no such picture.")
        return path

    @app.get("/pictures/{token}/{name}")
    def picture(token: str, name: str) -> FileResponse:
        return FileResponse(path := stored(token, name), media_type=f"image/{path.suffix[1:]}")

    @app.get("/pictures/{token}/{name}/scene")
    def volume(token: str, name: str) -> Response:
        if (path := (sheet := stored(token, name, SLICES_ENDING)).with_name(scene_name(name))).exists():
            return Response(path.read_bytes(), headers=scene.HEADERS)
        with Image.open(sheet) as opened:
            return Response(scene_of_sheet(opened).packed(), headers=scene.HEADERS)

    @app.get("/pictures/{token}/{name}/middle")
    def middle_slice(token: str, name: str) -> Response:
        with Image.open(stored(token, name, SLICES_ENDING)) as sheet:
            middle_of_sheet(sheet).save(buffer := io.BytesIO(), "JPEG", quality=90)
        return Response(buffer.getvalue(), media_type="image/jpeg")

    @app.get("/pictures/{token}/{name}/frames")
    def frames(token: str, name: str) -> JSONResponse:
        return JSONResponse(single_frames(stored(token, name, LOOP_ENDING)))

    @app.get("/rate/{token}")
    def rate(token: str) -> FileResponse:
        holder(token, owner=False)
        return FileResponse(_STATIC / "rate.html")

    @app.get("/rate/{token}/screen")
    def screen(token: str) -> Screen:
        return session.screen(holder(token, owner=False))

    @app.post("/rate/{token}/answer")
    def answer(token: str, body: Answer) -> Screen:
        rater = holder(token, owner=False)
        return session.answer(rater, body.question, body.action, body.pictures, body.reason, body.seconds)

    @app.get("/owner/{token}")
    def owner(token: str, page: Page = 1) -> HTMLResponse:
        holder(token, owner=True)
        with closing(Study(session.folder)) as study:
            return HTMLResponse(owner_page(StudyState(study), page))

    @app.get("/owner/{token}/results")
    def results(token: str, page: Page = 1, set: str | None = None) -> HTMLResponse:
        holder(token, owner=True)
        return HTMLResponse(refitter.submit(results_page, set, page).result())

    @app.post("/owner/{token}/exclusion", status_code=204)
    def exclude(token: str, body: Exclusion) -> None:
        holder(token, owner=True)
        session.set_excluded(body.picture, body.reason)

    @app.post("/owner/{token}/rater", status_code=204)
    def change_rater(token: str, body: RaterChange) -> None:
        holder(token, owner=True)
        (session.remove_rater if body.remove else session.add_rater)(body.name)

    return app
