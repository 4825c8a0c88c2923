"""The result of one game, as it is stored."""

from typing import Literal

import msgspec

type Outcome = Literal["Victory", "Defeat", "Tie"]

OPPOSITE_OUTCOMES: dict[str, Outcome] = {"Victory": "Defeat", "Defeat": "Victory", "Tie": "Tie"}


class PlayerRecord(msgspec.Struct):
    outcome: Outcome | None = None  # None if the game was aborted.
    failure: Literal["", "crashed", "hung"] = ""
    error: str = ""
    rejected_actions: dict[str, int] = {}  # Counts by ability name.
    source_digests: dict[str, str] = {}  # By path, for the user's modules that loading the bot imported.


class GameRecord(msgspec.Struct):
    players: tuple[PlayerRecord, PlayerRecord]
    loops: int = 0
    replay_name: str = ""  # In the game's directory. Its HTML page has the same stem.
    error: str = ""  # Why the game was aborted: an unsupported action, or a failure of the simulator.

    @property
    def has_failure(self) -> bool:
        return bool(self.error) or any(player.failure for player in self.players)
