"""Keeping a model loaded between the tasks of a worker."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, cast


def load_once[T](version: str, load: Callable[..., T], *arguments: Any, **options: Any) -> T:
    """`load(*arguments, **options)`, remembered.

    `version` is only a key: a cluster's worker can outlive a model that is trained again in its folder.
    """
    return cast(T, _remembered(version, load, *arguments, **options))


@lru_cache(maxsize=4)
def _remembered(version: str, load: Callable[..., object], *arguments: Any, **options: Any) -> object:
    return load(*arguments, **options)
