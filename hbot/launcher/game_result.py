"""The return value of `hbot.play`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self


class _GameResultFields(NamedTuple):
    score: int
    loops: int
    replay: Path | None
    backend: str  # "sim" or "sc2"
    outcome: str  # "Victory", "Defeat" or "Tie". A mini-game is measured by its score alone.


class GameResult(_GameResultFields):
    """Unpacks as five fields. As in `os.stat_result`, the extra attribute `rejected_actions` has no index."""

    rejected_actions: dict[str, int]  # Counts by ability name.

    def __new__(cls, *args: Any, rejected_actions: Mapping[str, int] | None = None, **kwargs: Any) -> Self:
        result = super().__new__(cls, *args, **kwargs)
        result.rejected_actions = dict(rejected_actions or {})
        return result

    def _replace(self, **changes: Any) -> Self:
        return type(self)(**self._asdict() | {"rejected_actions": self.rejected_actions} | changes)

    __replace__ = _replace

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, rejected_actions={self.rejected_actions})"
