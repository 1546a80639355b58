"""What every page shares."""

import base64
import io
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image

from scanworthy import __version__
from scanworthy.files import replacing

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("scanworthy.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values, version=__version__)


def write_page(template: str, path: Path, **values: Any) -> None:
    page = render(template, **values)
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="backslashreplace")


def data_url(picture: Image.Image) -> str:
    picture.save(buffer := io.BytesIO(), "JPEG", quality=88)
    return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()
