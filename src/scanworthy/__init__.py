"""Is this scan good enough for its task, and if not, why?"""

import importlib
from types import ModuleType

__version__ = "0.3.0"


def __getattr__(name: str) -> ModuleType:
    # Loaded on first use, so that the command line starts without NumPy.
    if name in ("concepts", "errors", "fetal", "mri", "rank", "simulate"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
