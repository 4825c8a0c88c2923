"""Reporting a failed lookup in the simulator's game data as a simulator limitation, not a bug in the bot."""

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum

from sc2.ids.ability_id import AbilityId
from sc2.ids.unit_typeid import UnitTypeId
from sc2.ids.upgrade_id import UpgradeId

from hbot.errors import HbotError

_ID_TYPES: dict[str, type[Enum]] = {"units": UnitTypeId, "abilities": AbilityId, "upgrades": UpgradeId}
_LOOKUP_PATTERN = re.compile(r"game_data(?:\.py: .*self)?\.(units|abilities|upgrades)\[")


@contextmanager
def report_missing_game_data() -> Iterator[None]:
    """Convert a KeyError from `game_data.units`, `.abilities` or `.upgrades` to an HbotError."""
    try:
        yield
    except KeyError as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        lookup = _LOOKUP_PATTERN.search(f"{frame.filename}: {frame.line}")
        ids = [member for member in _ID_TYPES[lookup[1]] if (member.value,) == error.args] if lookup else []
        if not ids:
            raise
        wrapped_error = HbotError(
            f"the simulator has no game data for {type(ids[0]).__name__}.{ids[0].name}, which the bot "
            "looked up; this bot needs the real game"
        )
        for note in getattr(error, "__notes__", ()):
            wrapped_error.add_note(note)
        raise wrapped_error from error
