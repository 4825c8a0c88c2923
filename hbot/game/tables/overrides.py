"""Validates a map's changes to unit types, and applies them to the definitions."""

import difflib
from collections.abc import Collection, Mapping
from typing import Any

from hbot.errors import HbotError, match_choice
from hbot.game.tables import records
from hbot.game.tables.definitions import WEAPON_DEFAULTS, Definition, Definitions
from hbot.game.tables.record_builder import FLAG_BY_ATTRIBUTE, PLANES_BY_TARGETS

Overrides = Mapping[str, Mapping[str, Any]]

MAX_VALUE = 1_000_000
_MAX_TYPE_WEAPONS = records.UNIT_TYPE["weapons"].shape[0]
_MAX_SPLASH_RINGS = records.WEAPON["splash_radii"].shape[0]
UNIT_KEYS = (
    *("health", "shields", "armor", "speed", "acceleration", "radius", "sight", "regeneration"),
    *("attributes", "abilities", "weapons"),
)
WEAPON_KEYS = (
    *("targets", "range", "min_range", "scan_range", "period", "damage_point", "attack_count", "damage"),
    *("bonus", "structure_damage", "splash", "missile_speed"),
)
_REQUIRED_WEAPON_KEYS = ("targets", "range", "period", "damage")
_POSITIVE_KEYS = ("health", "acceleration", "radius", "period", "attack_count")


def match_unit_name(name: str, unit_names: Collection[str]) -> str:
    """Return the element of `unit_names` that equals `name`, ignoring case."""
    name_by_key = {unit_name.casefold(): unit_name for unit_name in unit_names}
    if name.casefold() in name_by_key:
        return name_by_key[name.casefold()]
    similar_keys = difflib.get_close_matches(name.casefold(), name_by_key, n=1)
    hint = f"; did you mean {name_by_key[similar_keys[0]]}?" if similar_keys else ""
    raise HbotError(f"unknown unit type {name!r}{hint}")


def apply_overrides(definitions: Definitions, overrides: Overrides) -> Definitions:
    """Return changed definitions. The arguments are not modified."""
    units = dict(definitions.units)
    for given_name, changes in _check_table(overrides, "units").items():
        name = match_unit_name(given_name, units)
        if units[name] is not definitions.units[name]:
            raise HbotError(f"units.{name} is given twice")
        units[name] = _override_unit(units[name], changes, f"units.{name}", definitions)
    weapon_count = sum(len(unit["weapons"]) for unit in units.values())
    if weapon_count >= records.MAX_WEAPONS:
        raise HbotError(f"units have {weapon_count} weapons in total; the limit is {records.MAX_WEAPONS - 1}")
    return definitions._replace(units=units)


def _override_unit(unit: Definition, changes: object, path: str, definitions: Definitions) -> Definition:
    unit = dict(unit)
    for key, value in _match_keys(changes, UNIT_KEYS, path).items():
        key_path = f"{path}.{key}"
        if key == "attributes":
            names = _match_names(value, FLAG_BY_ATTRIBUTE, key_path)
            if ("Structure" in names) != ("Structure" in unit[key]):
                raise HbotError(f"{key_path} cannot add or remove Structure")
            unit[key] = names
        elif key == "abilities":
            spells = [name for name in unit[key] if definitions.abilities[name]["category"] == "CAST"]
            removed = set(spells) - set(_match_names(value, spells, key_path))
            unit[key] = [
                name for name in unit[key] if definitions.abilities[name].get("base", name) not in removed
            ]
        elif key == "weapons":
            unit[key] = _override_weapons(unit[key], value, key_path)
        else:
            unit[key] = _check_number(value, key_path, key in _POSITIVE_KEYS)
    if unit["speed"] and unit.get("width"):
        raise HbotError(f"{path}.speed must be 0 for a type with a footprint, not {unit['speed']}")
    return unit


def _override_weapons(weapons: list[Definition], value: object, path: str) -> list[Definition]:
    entries = _check_list(value, path, _MAX_TYPE_WEAPONS)
    changed_weapons = []
    for index, changes in enumerate(entries):
        weapon_path = f"{path}[{index}]"
        weapon = dict(weapons[index] if index < len(weapons) else WEAPON_DEFAULTS)
        for key, item in _match_keys(changes, WEAPON_KEYS, weapon_path).items():
            weapon[key] = _check_weapon_value(key, item, f"{weapon_path}.{key}")
        if missing_keys := [key for key in _REQUIRED_WEAPON_KEYS if key not in weapon]:
            raise HbotError(f"{weapon_path} is a new weapon, so it needs {', '.join(missing_keys)}")
        changed_weapons.append(weapon)
    return changed_weapons + weapons[len(entries) :] if entries else []


def _check_weapon_value(key: str, value: Any, path: str) -> Any:
    if key == "targets":
        return _match_name(value, PLANES_BY_TARGETS, path)
    if key == "bonus":
        bonuses = _match_keys(value, FLAG_BY_ATTRIBUTE, path)
        if len(bonuses) > 1:
            raise HbotError(f"{path} can name one attribute, not {len(bonuses)}")
        return {name: _check_number(bonus, f"{path}.{name}") for name, bonus in bonuses.items()}
    if key == "splash":
        rings = _check_list(value, path, _MAX_SPLASH_RINGS)
        if not all(isinstance(ring, list | tuple) and len(ring) == 2 for ring in rings):
            raise HbotError(f"{path} must be a list of [radius, fraction] pairs, not {value!r}")
        rings = [[_check_number(number, path, is_positive=True) for number in ring] for ring in rings]
        radii = [radius for radius, _ in rings]
        if radii != sorted(radii):
            raise HbotError(f"{path} must have ascending radii, not {radii}")
        return rings
    if key == "attack_count" and not isinstance(value, int):
        raise HbotError(f"{path} must be an integer, not {value!r}")
    return _check_number(value, path, key in _POSITIVE_KEYS)


def _check_number(value: Any, path: str, is_positive: bool = False) -> float:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if is_number and (0 < value <= MAX_VALUE or (value == 0 and not is_positive)):
        return value
    lower_bound = "above 0" if is_positive else "of at least 0"
    raise HbotError(f"{path} must be a number {lower_bound} and at most {MAX_VALUE}, not {value!r}")


def _check_table(value: object, path: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise HbotError(f"{path} must be a table, not {value!r}")
    return value


def _check_list(value: object, path: str, max_length: int) -> list[Any]:
    if not isinstance(value, list | tuple):
        raise HbotError(f"{path} must be a list, not {value!r}")
    if len(value) > max_length:
        raise HbotError(f"{path} can have at most {max_length} entries, not {len(value)}")
    return list(value)


def _match_name(value: object, choices: Collection[str], path: str) -> str:
    return match_choice(str(value), choices, f"{path} value")


def _match_names(value: object, choices: Collection[str], path: str) -> list[str]:
    return [_match_name(name, choices, path) for name in _check_list(value, path, records.MAX_TYPE_ABILITIES)]


def _match_keys(value: object, choices: Collection[str], path: str) -> dict[str, Any]:
    table = {}
    for given_key, item in _check_table(value, path).items():
        key = match_choice(given_key, choices, f"{path} key")
        if key in table:
            raise HbotError(f"{path}.{key} is given twice")
        table[key] = item
    return table
