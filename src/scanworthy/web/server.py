"""Listening, and saying where."""

import gc
import ipaddress
import socket
import threading
import webbrowser
from contextlib import closing, suppress
from pathlib import Path

import uvicorn

from scanworthy.errors import UsageError
from scanworthy.progress import say
from scanworthy.rank.session import Session
from scanworthy.rank.study import Study
from scanworthy.web.app import create_app


def serve(folder: Path, host: str, port: int | None, open_browser: bool) -> None:
    with closing(Study(folder)) as study:
        listener = _listen(host, port, study.settings().get("port", 0))
        address, port = listener.getsockname()[:2]
        bound = ipaddress.ip_address(address)
        name = socket.gethostname() if bound.is_unspecified else host
        study.configure(port=port, url=f"http://{f'[{name}]' if ':' in name else name}:{port}")
    with listener, closing(Session(folder)) as session:
        gc.freeze()  # A large study's log would make every full collection a pause that raters feel.
        config = uvicorn.Config(create_app(session, [name]), log_level="warning", access_log=False)
        if not bound.is_loopback:
            say("Other machines can reach this server, and its traffic is not encrypted. An SSH tunnel is safer.")
        announce(folder, open_browser)
        say("Every answer is saved as it is given. Ctrl-C stops the server.")
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int | None, last_port: int) -> socket.socket:
    """The last port is tried first, so that the links that raters hold keep working."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, last_port if port is None else port), family=family)
    except OSError as error:
        if port is None and last_port:
            say(f"Port {last_port} is taken, so the links have changed.")
            return _listen(host, 0, 0)
        raise UsageError(f"Cannot listen on {host}: {error.strerror}. Change --host or --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each reply can wait 40 ms.
    return listener


def announce(folder: Path, open_browser: bool) -> None:
    with closing(Study(folder)) as study:
        settings, tokens = study.settings(), study.tokens()
    owner_link = f"{settings.get('url', '')}/owner/{settings['owner_token']}"
    say(f"Owner (check the pictures for names, then see results): {owner_link}")
    for name, token in tokens.items():
        say(f"Rater {name}: {settings.get('url', '')}/rate/{token}")
    if open_browser:
        threading.Thread(target=webbrowser.open, args=[owner_link], daemon=True).start()
