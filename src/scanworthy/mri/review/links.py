"""Each reviewer's link. They are kept, so that a restart leaves people's bookmarks working."""

import json
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from scanworthy.files import replacing
from scanworthy.web.tokens import new_token, spelt_as_known

_FILE = ".review-links.json"


@dataclass
class Links:
    """`owner` is the token of the page that shows everybody's decisions."""

    port: int = 0
    owner: str = field(default_factory=new_token)
    reviewers: dict[str, str] = field(default_factory=dict)

    @classmethod
    def load(cls, folder: Path) -> Links:
        with suppress(OSError, ValueError, TypeError):  # Another user's, or damaged: there are new ones.
            return cls(**json.loads((folder / _FILE).read_bytes()))
        return cls()

    def add(self, names: Sequence[str]) -> None:
        for name in names:
            self.reviewers.setdefault(spelt_as_known(name, self.reviewers, "reviewer"), new_token())

    def save(self, folder: Path) -> None:
        with replacing(folder / _FILE) as scratch:
            scratch.touch(mode=0o600)
            scratch.write_text(json.dumps(vars(self)), encoding="ascii")

    def is_owner(self, token: str) -> bool:
        return secrets.compare_digest(token.encode(), self.owner.encode())

    def reviewer(self, token: str) -> str | None:
        holders = (name for name, own in self.reviewers.items() if secrets.compare_digest(token.encode(), own.encode()))
        return next(holders, None)
