"""A game patch adds ids, and python-sc2 raises on any that it lacks. This maps them to defaults."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

from s2clientprotocol import data_pb2
from sc2.bot_ai import BotAI
from sc2.cache import CacheDict
from sc2.game_data import AbilityData, UnitTypeData
from sc2.ids.ability_id import AbilityId
from sc2.ids.unit_typeid import UnitTypeId
from sc2.unit import Unit


class _DefaultTable(dict[int, Any]):
    def __init__(self, entries: Mapping[int, Any], default: object) -> None:
        super().__init__(entries)
        self._default = default

    def __missing__(self, key: int) -> object:
        return self._default


class _TypeIdCache(CacheDict):
    def retrieve_and_set(self, key: Hashable, func: Callable[[], Any]) -> Any:
        if key not in self:
            try:
                self[key] = func()
            except ValueError:
                self[key] = UnitTypeId.NOTAUNIT
        return self[key]


def patch_unknown_ids(bot: BotAI) -> None:
    """An unknown order then reads as `SMART`, and an unknown unit type as `NOTAUNIT`."""
    data = bot.game_data
    if not isinstance(data.abilities, _DefaultTable):
        ability = data_pb2.AbilityData(ability_id=AbilityId.SMART.value, button_name="Unknown")
        data.abilities = _DefaultTable(data.abilities, AbilityData(data, ability))
        data.units = _DefaultTable(data.units, UnitTypeData(data, data_pb2.UnitTypeData(name="Unknown")))
    if not isinstance(Unit.class_cache, _TypeIdCache):
        Unit.class_cache = _TypeIdCache(Unit.class_cache)
