"""What every page shares."""

import base64
import hashlib
import io
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image

from scanworthy import __version__

_PACKAGE = Path(__file__).parents[1]  # Templates are named by their path from here.
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_PACKAGE),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values, version=__version__)


def write_page(template: str, path: Path, **values: Any) -> None:
    path.write_text(render(template, **values), encoding="utf-8", errors="backslashreplace")


def script(*names: str) -> dict[str, str]:
    """Scripts joined for a page to hold, with the hash by which its security policy allows them alone."""
    text = "\n".join((_PACKAGE / name).read_text(encoding="utf-8") for name in names)
    return {"text": text, "hash": "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}


def data_url(picture: Image.Image, quality: int = 88) -> str:
    picture.save(buffer := io.BytesIO(), "JPEG", quality=quality)
    return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()
