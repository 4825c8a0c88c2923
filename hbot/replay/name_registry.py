"""The names and unit type data that a replay stores, entered as their ids first occur."""

from functools import cache
from typing import Any

from s2clientprotocol import data_pb2, raw_pb2, sc2api_pb2

from hbot.game.tables.definitions import Definition, read_definitions
from hbot.replay.format import Replay

UNKNOWN_NAME = "Unknown"


class NameRegistry:
    def __init__(self, replay: Replay) -> None:
        self._replay = replay
        self.unit_types: dict[int, dict[str, Any]] = {}  # The entries of `Replay.unit_types`.
        self.attack_ranges: dict[int, float] = {}  # By unit type, from its center; 0 without a weapon.
        self.ability_ids = {0}  # Those that need no new entry.
        self._buff_set_indices: dict[tuple[int, ...], int] = {(): 0}
        self.game_data = sc2api_pb2.ResponseData()

    def add_unit_type(self, unit: raw_pb2.Unit) -> dict[str, Any]:
        """The protocol has no footprints, so they are from hbot's game data."""
        name, definition = _get_definitions_by_api_id().get(unit.unit_type, (UNKNOWN_NAME, {}))
        data = next((entry for entry in self.game_data.units if entry.unit_id == unit.unit_type), None)
        footprint = read_definitions().units["MineralField"] if unit.mineral_contents else definition
        is_structure = data is not None and data_pb2.Structure in data.attributes
        entry = {
            "name": (data and data.name) or name,
            "radius": round(unit.radius or definition.get("radius", 0), 3),
            "width": footprint.get("width", 0),
            "height": footprint.get("height", 0),
            "is_structure": is_structure or footprint.get("width", 0) > 0,
        }
        if definition:
            entry["cost"] = definition["minerals"] + definition["vespene"]
        ranges = [definition["radius"] + weapon["range"] for weapon in definition.get("weapons", ())]
        self.attack_ranges[unit.unit_type] = max(ranges, default=0)
        self.unit_types[unit.unit_type] = self._replay.unit_types[str(unit.unit_type)] = entry
        return entry

    def add_ability(self, ability_id: int) -> None:
        self.ability_ids.add(ability_id)
        self._replay.abilities[str(ability_id)] = next(
            (
                entry.friendly_name or entry.button_name or entry.link_name
                for entry in self.game_data.abilities
                if entry.ability_id == ability_id
            ),
            UNKNOWN_NAME,
        )

    def add_effect(self, effect_id: int) -> None:
        if str(effect_id) not in self._replay.effects:
            self._replay.effects[str(effect_id)] = self._find_name("effect", effect_id)

    def get_buff_set_index(self, buff_ids: tuple[int, ...]) -> int:
        if buff_ids not in self._buff_set_indices:
            self._buff_set_indices[buff_ids] = len(self._replay.buff_sets)
            self._replay.buff_sets.append([self._find_name("buff", buff_id) for buff_id in buff_ids])
        return self._buff_set_indices[buff_ids]

    def get_upgrade_name(self, upgrade_id: int) -> str:
        return self._find_name("upgrade", upgrade_id)

    def _find_name(self, category: str, entry_id: int) -> str:
        entries, id_field = getattr(self.game_data, f"{category}s"), f"{category}_id"
        return next((entry.name for entry in entries if getattr(entry, id_field) == entry_id), UNKNOWN_NAME)


@cache
def _get_definitions_by_api_id() -> dict[int, tuple[str, Definition]]:
    return {unit["api_id"]: (name, unit) for name, unit in read_definitions().units.items()}
