"""A study on disk: SQLite with an append-only log, and the cropped pictures beside it."""

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from scanworthy.database import Database
from scanworthy.errors import InputError, UsageError
from scanworthy.web.tokens import new_token, spelt_as_known

FORMAT_VERSION = 1
DATABASE = "study.sqlite"
OWNER = ""  # The owner's name in the log, which no rater can have.
SLICES_ENDING, LOOP_ENDING = ".slices.jpeg", ".webp"
MAX_RATERS = 200
_ROWS_PER_READ = 2000  # A reader blocks writers, so the log is read in short pieces.

_SCHEMA = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE raters (name TEXT PRIMARY KEY, token TEXT NOT NULL UNIQUE);
CREATE TABLE items (
    id INTEGER PRIMARY KEY, path TEXT NOT NULL, frame INTEGER, sha256 TEXT NOT NULL, patient TEXT NOT NULL,
    set_name TEXT NOT NULL, batch INTEGER NOT NULL, picture TEXT NOT NULL UNIQUE
);
CREATE TABLE features (item INTEGER PRIMARY KEY, float32s BLOB NOT NULL);
CREATE TABLE log (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, rater TEXT NOT NULL, action TEXT NOT NULL,
    items TEXT NOT NULL, kind TEXT NOT NULL, reason TEXT NOT NULL, undoes INTEGER, seconds REAL NOT NULL,
    time REAL NOT NULL
);
CREATE TABLE pending (rater TEXT PRIMARY KEY, key TEXT NOT NULL, items TEXT NOT NULL, kind TEXT NOT NULL);
"""


@dataclass(frozen=True)
class Item:
    """`path` and `sha256` are the source file's. `picture` is a random name in the study's `pictures`."""

    id: int
    path: str
    frame: int | None
    sha256: str
    patient: str
    set: str
    batch: int
    picture: str

    @property
    def is_volume(self) -> bool:
        return self.picture.endswith(SLICES_ENDING)


@dataclass(frozen=True)
class Question:
    """`items` are in the order shown; none means that there is nothing to ask. `kind` marks hidden questions."""

    key: str
    items: tuple[int, ...]
    kind: str = ""


@dataclass(frozen=True)
class Entry:
    """An `order` (best first), `tie`, `exclude` or `undo`. `key` is its question's, so it is stored only once."""

    key: str
    rater: str
    action: str
    items: tuple[int, ...] = ()
    kind: str = ""
    reason: str = ""
    undoes: int | None = None
    seconds: float = 0.0
    id: int = 0


def scene_name(picture: str) -> str:
    """Of the file beside a volume's sheet. Studies made before 0.3.0 have none."""
    return picture.partition(".")[0] + ".scene.gz"


def sample_name(picture: str) -> str:
    """Of the lossless frames beside a clip's loop. Studies made before 0.3.0 have none."""
    return picture.partition(".")[0] + ".sample.tiff"


class Study(Database):
    def __init__(self, folder: Path, *, create: bool = False) -> None:
        self.folder, self.pictures = folder, folder / "pictures"
        path = folder / DATABASE
        if not path.exists():
            if not create:
                raise InputError(folder, "This is not a study; `rank annotate` makes one.")
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)  # It holds the links' tokens.
        super().__init__(path, "study", FORMAT_VERSION, _SCHEMA if create else None)

    def settings(self) -> dict[str, Any]:
        return {name: json.loads(value) for name, value in self._db.execute("SELECT * FROM settings")}

    def configure(self, **settings: Any) -> None:
        rows = [(name, json.dumps(value)) for name, value in settings.items()]
        self._db.executemany("REPLACE INTO settings VALUES (?, ?)", rows)

    def tokens(self) -> dict[str, str]:
        """By rater, in the order in which they joined."""
        return dict(self._db.execute("SELECT name, token FROM raters ORDER BY rowid"))

    def add_rater(self, name: str) -> None:
        name = spelt_as_known(name, [*self.tokens(), *self._asked()], "rater")
        if len(self.tokens().keys() | {name}) > MAX_RATERS:
            raise UsageError(f"A study has at most {MAX_RATERS} raters.")
        self._db.execute("INSERT OR IGNORE INTO raters VALUES (?, ?)", (name, new_token()))

    def remove_rater(self, name: str) -> None:
        """Their answers stay in the log, and count again if the name is added again."""
        if list(self.tokens()) == [name]:
            raise UsageError("A study needs a rater; add another first.")
        self._db.execute("DELETE FROM raters WHERE name = ?", (name,))

    def items(self) -> list[Item]:
        """Ids count from 0, so they index this list."""
        return [Item(*row) for row in self._db.execute("SELECT * FROM items ORDER BY id").fetchall()]

    def put_item(self, item: Item, features: np.ndarray | None = None) -> None:
        self._db.execute("REPLACE INTO items VALUES (?, ?, ?, ?, ?, ?, ?, ?)", tuple(vars(item).values()))
        if features is not None:
            self._db.execute("REPLACE INTO features VALUES (?, ?)", (item.id, features.astype("<f4").tobytes()))

    def features(self, ids: Sequence[int]) -> np.ndarray:
        query = "SELECT float32s FROM features WHERE item = ?"
        return np.array([np.frombuffer(self._db.execute(query, (id,)).fetchone()[0], "<f4") for id in ids])

    def log(self, after: int = 0) -> Iterator[Entry]:
        columns = "key, rater, action, items, kind, reason, undoes, seconds, id"
        query = f"SELECT {columns} FROM log WHERE id > ? ORDER BY id LIMIT ?"
        while rows := self._db.execute(query, (after, _ROWS_PER_READ)).fetchall():
            for key, rater, action, items, kind, reason, undoes, seconds, id in rows:
                yield Entry(key, rater, action, _ids(items), kind, reason, undoes, seconds, id)
            after = rows[-1][-1]

    def append(self, entry: Entry) -> None:
        self._db.execute(
            "INSERT INTO log VALUES (NULL, :key, :rater, :action, :items, :kind, :reason, :undoes, :seconds, :time)",
            vars(entry) | {"items": _text(entry.items), "time": time.time()},
        )

    def answer_to(self, key: str, rater: str) -> tuple[str, tuple[int, ...]] | None:
        row = self._db.execute("SELECT action, items FROM log WHERE key = ? AND rater = ?", (key, rater)).fetchone()
        return (row[0], _ids(row[1])) if row else None

    def _asked(self) -> list[str]:
        """The raters who have answered, removed or not."""
        return [name for (name,) in self._db.execute("SELECT DISTINCT rater FROM log WHERE rater != ?", (OWNER,))]

    def pending(self, rater: str) -> Question | None:
        row = self._db.execute("SELECT key, items, kind FROM pending WHERE rater = ?", (rater,)).fetchone()
        return Question(row[0], _ids(row[1]), row[2]) if row else None

    def ask(self, rater: str, question: Question) -> None:
        self._db.execute(
            "REPLACE INTO pending VALUES (?, ?, ?, ?)",
            (rater, question.key, _text(question.items), question.kind),
        )


def _ids(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split()))


def _text(ids: Sequence[int]) -> str:
    return " ".join(map(str, ids))
