"""What every local server does: listen, guard its requests, and serve the shared scripts."""

import gc
import ipaddress
import socket
import sqlite3
import threading
import webbrowser
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse, PlainTextResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from scanworthy.errors import UsageError
from scanworthy.progress import say
from scanworthy.web.guard import Guard


@dataclass(frozen=True)
class Listener:
    """`name` is the host as links give it."""

    socket: socket.socket
    name: str

    @property
    def port(self) -> int:
        return self.socket.getsockname()[1]

    @property
    def url(self) -> str:
        return f"http://{f'[{self.name}]' if ':' in self.name else self.name}:{self.port}"


def listen(host: str, port: int | None, last_port: int) -> Listener:
    """The last port is tried first, so that the links that people hold keep working."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, last_port if port is None else port), family=family)
    except OSError as error:
        if port is None and last_port:
            say(f"Port {last_port} is taken, so the links have changed.")
            return listen(host, 0, 0)
        raise UsageError(f"Cannot listen on {host}: {error.strerror}. Change --host or --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each reply can wait 40 ms.
    bound = ipaddress.ip_address(listener.getsockname()[0])
    if not bound.is_loopback:
        say("Other machines can reach this server, and its traffic is not encrypted. An SSH tunnel is safer.")
    return Listener(listener, socket.gethostname() if bound.is_unspecified else host)


def guarded_app(static: Path, host_names: Collection[str]) -> FastAPI:
    """An app with no routes yet. `/static` serves the folder `static`, and then the shared scripts."""
    app = FastAPI(openapi_url=None, redirect_slashes=False)  # No /docs: it loads from a CDN.
    app.add_middleware(Guard, names=host_names)
    app.mount("/static", StaticFiles(directory=static, packages=[("scanworthy.web", "static")]))

    @app.exception_handler(HTTPException)
    def turn_away(request: Request, error: HTTPException) -> Response:
        if "text/html" in request.headers.get("accept", ""):  # A person followed a link.
            return PlainTextResponse(
                "This link is not valid, or was cut short. Ask for yours again.", error.status_code
            )
        return JSONResponse({"detail": error.detail}, error.status_code)

    @app.exception_handler(UsageError)
    def refuse(request: Request, error: UsageError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 400)

    @app.exception_handler(sqlite3.Error)
    def not_saved(request: Request, error: sqlite3.Error) -> JSONResponse:
        say(f"Error: an answer cannot be written to the disk ({error}).")
        return JSONResponse({"detail": f"It cannot be written to the disk ({error})."}, 503)

    return app


def run_until_interrupted(app: FastAPI, listener: Listener) -> None:
    gc.freeze()  # Much loaded state would make every full collection a pause that people feel.
    with suppress(KeyboardInterrupt):
        uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener.socket])


def open_in_browser(link: str) -> None:
    threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
