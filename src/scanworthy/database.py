"""An SQLite file of what people decided. Its rollback journal is used, since WAL is unsafe on network drives."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from scanworthy.errors import InputError


class Database:
    """One connection, for one thread at a time. `kind` names it in messages. With a `schema`, an empty one is made."""

    def __init__(self, path: Path, kind: str, format_version: int, schema: str | None) -> None:
        try:
            with ExitStack() as on_failure:
                self._db = sqlite3.connect(path, timeout=20, isolation_level=None, check_same_thread=False)
                on_failure.callback(self._db.close)
                version = self._db.execute("PRAGMA user_version").fetchone()[0]
                if version == 0 and schema and not self._db.execute("SELECT 1 FROM sqlite_master").fetchone():
                    self._db.executescript(f"BEGIN IMMEDIATE; {schema} PRAGMA user_version = {format_version}; COMMIT;")
                elif version > format_version:
                    raise InputError(path, "This is from a newer scanworthy; upgrade to open it.")
                elif version != format_version:
                    raise InputError(path, f"This is not a {kind}.")
                on_failure.pop_all()
        except sqlite3.DatabaseError as error:
            raise InputError(path, f"The {kind} cannot be read ({error}); restore it from a copy.") from error

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, and on the disk before it returns."""
        self._db.execute("BEGIN IMMEDIATE")
        try:
            yield
            self._db.commit()
        finally:
            self._db.rollback()

    def version(self) -> int:
        """Changes whenever another connection has written."""
        return self._db.execute("PRAGMA data_version").fetchone()[0]
