"""Reads the TOML files into plain dictionaries, with inheritance and defaults resolved."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

Definition = dict[str, Any]

FILE_NAMES = ("common.toml", "terran.toml", "zerg.toml", "protoss.toml")
WEAPON_DEFAULTS: Definition = {"attack_count": 1, "damage_point": 0.167, "range_slop": 1, "scan_range": 5}
_UNIT_DEFAULTS: Definition = {
    **dict.fromkeys(("health", "shields", "max_energy", "armor", "speed", "sight", "regeneration"), 0),
    **dict.fromkeys(("minerals", "vespene", "food_required", "food_provided", "cargo_size"), 0),
    **{key: [] for key in ("attributes", "tech_aliases", "abilities", "weapons")},
    "acceleration": 1000,
    "turn_rate": 720,
    "creep_speed_factor": 1,
    "harvest_time_factor": 1,
}
_ABILITY_DEFAULTS: Definition = {"target": "NO_TARGET", "generic_id": 0, "range": 0}
_UNINHERITED_KEYS = ("api", "is_approximate")
_RESEARCH_KEYS = ("minerals", "vespene", "duration")


class Definitions(NamedTuple):
    """Each table is keyed by name. An entry's dense id is its position in the table, counted from 1."""

    units: dict[str, Definition]
    abilities: dict[str, Definition]
    buffs: dict[str, Definition]
    upgrades: dict[str, Definition]


def read_data_file(file_name: str) -> dict[str, Any]:
    return tomllib.loads((files("hbot.game.tables") / file_name).read_text(encoding="utf-8"))


@cache
def read_definitions() -> Definitions:
    """The result is shared, so callers must not modify it."""
    definitions = Definitions({}, {}, {}, {})
    ability_groups: dict[str, list[str]] = {}
    for file_name in FILE_NAMES:
        document = read_data_file(file_name)
        ability_groups |= document.get("ability_groups", {})
        defaults = {"units": _UNIT_DEFAULTS | document["unit_defaults"], "abilities": _ABILITY_DEFAULTS}
        for table_name, table in definitions._asdict().items():
            for name, entry in document.get(table_name, {}).items():
                table[name] = _resolve_entry(entry, table, defaults.get(table_name, {}))
    for unit in definitions.units.values():
        unit["abilities"] = [name for item in unit["abilities"] for name in ability_groups.get(item, [item])]
        unit["weapons"] = [WEAPON_DEFAULTS | weapon for weapon in unit["weapons"]]
    for ability in definitions.abilities.values():
        if "upgrade" in ability:
            ability |= {key: definitions.upgrades[ability["upgrade"]][key] for key in _RESEARCH_KEYS}
    return definitions


def _resolve_entry(entry: Definition, table: dict[str, Definition], defaults: Definition) -> Definition:
    """The `base` of `entry`, if it has one, is already in `table`."""
    base = table[entry["base"]] if "base" in entry else defaults
    return {key: value for key, value in base.items() if key not in _UNINHERITED_KEYS} | entry
