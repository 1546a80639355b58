"""The secrets in links, and the names of those who hold them."""

import secrets
from collections.abc import Iterable

from scanworthy.errors import UsageError
from scanworthy.progress import say
from scanworthy.tables.reading import name_key


def new_token() -> str:
    return secrets.token_hex(16)


def spelt_as_known(name: str, known: Iterable[str], role: str) -> str:
    """A name that differs from a known one only in case or spaces is that person's."""
    if not name.strip() or len(name) > 100 or not name.isprintable():
        raise UsageError(f"A {role}'s name is 1 to 100 printable characters, not {name!r}.")
    same = [other for other in known if name_key(other) == name_key(name)]
    if not same or name.strip() in same:
        return name.strip()
    say(f"The {role} {name!r} is taken to be {same[0]!r}.")
    return same[0]
