"""Converts definitions, which use names and seconds, into `GAME_DATA`, which uses dense ids and loops."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from hbot.game import ability_types, unit_types
from hbot.game.tables import flags, records
from hbot.game.tables.definitions import Definition, Definitions

Row = Any  # A writable element of one of the record's tables.

_SECOND = unit_types.LOOPS_PER_SECOND
PLANES_BY_TARGETS = {"ground": flags.GROUND, "air": flags.AIR, "any": flags.GROUND | flags.AIR}
FLAG_BY_ATTRIBUTE = {
    name: getattr(flags, name.upper())
    for name in ("Light", "Armored", "Biological", "Mechanical", "Psionic", "Massive", "Structure", "Heroic")
}
_STAT_BY_KEY = {
    "speed": "SPEED",
    "armor": "ARMOR",
    "health": "MAX_HEALTH",
    "sight": "SIGHT_RANGE",
    "regeneration": "HEALTH_REGENERATION",
    "energy_regeneration": "ENERGY_REGENERATION",
    "food_provided": "FOOD_PROVIDED",
}
_PER_SECOND_STATS = ("SPEED", "HEALTH_REGENERATION", "ENERGY_REGENERATION")
_SCALE_BY_KEY = {
    **dict.fromkeys(("duration", "random_duration", "fast_duration", "lifetime", "repair_time"), _SECOND),
    **dict.fromkeys(("cooldown", "initial_cooldown", "period", "damage_point", "delay"), _SECOND),
    **dict.fromkeys(("missile_speed", "shield_regeneration"), 1 / _SECOND),
    "shield_regeneration_delay": _SECOND,
    "acceleration": 1 / _SECOND**2,
    "turn_rate": math.radians(1) / _SECOND,
}
_CONSTANT_KEYS = {"category", "target", "build_style", "autocast", "opcode", "recipient", "splash_shape"}
_UNIT_TYPE_KEYS = (
    *("product", "intermediate", "required_type", "unit_type"),
    *("completed_type", "rich_type", "detached_type", "tech_lab_type", "reactor_type"),
)
_EFFECT_KEYS = {"effects", "death_effects", "hit_effects", "periodic_effects", "expiry_effects"}
_METADATA_KEYS = {"base", "api", "race", "is_approximate", "is_hidden"}
_FIELD_BY_CATEGORY = {
    records.MOVE: "move_ability",
    records.ATTACK: "attack_ability",
    records.GATHER: "gather_ability",
    records.RETURN: "return_ability",
}
_CREATION_CATEGORIES = ("BUILD", "BUILD_ADD_ON", "WARP_IN")


def assign_dense_ids(names: Iterable[str]) -> dict[str, int]:
    return {name: dense_id for dense_id, name in enumerate(names, start=1)}


def build_record(definitions: Definitions) -> np.ndarray:
    """Return an array of shape (1,) of `GAME_DATA`."""
    return _RecordBuilder(definitions).build_record()


def write_type_abilities(data: records.GameData, unit_type: int, ability_ids: list[int]) -> None:
    """Set the `abilities` of `unit_type`, and every field that is derived from them."""
    row, abilities = data["unit_types"][unit_type], data["abilities"]
    autocasts, categories = abilities["autocast"], abilities["category"]
    ordered_ids = sorted(ability_ids, key=lambda ability: not autocasts[ability])
    row["abilities"] = records.NONE
    row["abilities"][: len(ordered_ids)] = ordered_ids
    row["ability_count"], row["autocast_count"] = len(ordered_ids), np.count_nonzero(autocasts[ordered_ids])
    first_by_category = {int(categories[ability]): ability for ability in reversed(ordered_ids)}
    for category, field in _FIELD_BY_CATEGORY.items():
        row[field] = first_by_category.get(category, records.NONE)


def _combine_bits(module: object, names: Iterable[str]) -> int:
    bits = 0
    for name in names:
        bits |= getattr(module, name)
    return bits


def _scale_stat(stat: str, value: float) -> float:
    return value / _SECOND if stat in _PER_SECOND_STATS else value


def _append_modifier(row: Row, modifier: Definition, upgrade: int = records.NONE) -> None:
    stat = modifier["stat"]
    addend, factor = _scale_stat(stat, modifier.get("addend", 0)), modifier.get("factor", 1)
    row["modifiers"][row["modifier_count"]] = (upgrade, getattr(records, stat), addend, factor)
    row["modifier_count"] += 1


class _RecordBuilder:
    def __init__(self, definitions: Definitions) -> None:
        self._definitions = definitions
        self._record = np.zeros(1, records.GAME_DATA)
        self._data = self._record[0]
        self._unit_ids, self._ability_ids, buff_ids, upgrade_ids = map(assign_dense_ids, definitions)
        self._ids_by_key = {
            **dict.fromkeys(_UNIT_TYPE_KEYS, self._unit_ids),
            **dict.fromkeys(("buff", "required_buff", "excluded_buff"), buff_ids),
            **dict.fromkeys(("upgrade", "required_upgrade", "hit_effect_upgrade"), upgrade_ids),
        }
        self._effect_ids: dict[str, int] = {}
        self._weapon_count = 0

    def build_record(self) -> np.ndarray:
        data, definitions = self._data, self._definitions
        data["larva_type"] = self._unit_ids["Larva"]
        for ability_id, ability in enumerate(definitions.abilities.values(), start=1):
            self._write_ability(ability_id, ability)
        for buff_id, buff in enumerate(definitions.buffs.values(), start=1):
            self._write_fields(data["buffs"][buff_id], buff)
        for name, unit in definitions.units.items():
            self._write_unit_type(name, unit)
        for upgrade_id, upgrade in enumerate(definitions.upgrades.values(), start=1):
            data["upgrade_api_ids"][upgrade_id] = upgrade["api_id"]
            for modifier in upgrade.get("modifiers", ()):
                for name in modifier["units"]:
                    _append_modifier(data["unit_types"][self._unit_ids[name]], modifier, upgrade_id)
        return self._record

    def _write_fields(self, row: Row, definition: Definition) -> None:
        """numpy raises ValueError for a key that is no field of `row`."""
        for key, value in definition.items():
            if key in _METADATA_KEYS:
                continue
            if key in _SCALE_BY_KEY:
                row[key] = value * _SCALE_BY_KEY[key]
            elif key in _CONSTANT_KEYS:
                row[key] = getattr(records, value)
            elif key in self._ids_by_key:
                row[key] = self._ids_by_key[key][value] if value else records.NONE
            elif key in _EFFECT_KEYS:
                row[key.removesuffix("s")] = self._add_effects(value)
            elif key == "flags":
                row[key] = _combine_bits(flags, value)
            elif key == "filter":
                for field, names in value.items():
                    row[key][field] = _combine_bits(records if field == "alliances" else flags, names)
            elif key == "modifiers":
                for modifier in value:
                    _append_modifier(row, modifier)
            elif key == "bonus" and isinstance(value, dict):
                for attribute, bonus in value.items():
                    row["bonus_flags"], row["bonus"] = FLAG_BY_ATTRIBUTE[attribute], bonus
            else:
                row[key] = value

    def _add_effects(self, effects: list[Definition]) -> int:
        """Return the id of the first effect of the chain. Equal chains share their rows."""
        if not effects:
            return records.NONE
        key = repr(effects)
        if key not in self._effect_ids:
            next_effect = self._add_effects(effects[1:])
            self._effect_ids[key] = len(self._effect_ids) + 1
            row = self._data["effects"][self._effect_ids[key]]
            self._write_fields(row, {"repeat_count": 1, "next_effect": next_effect} | effects[0])
        return self._effect_ids[key]

    def _write_ability(self, ability_id: int, ability: Definition) -> None:
        row, api_id = self._data["abilities"][ability_id], ability["api_id"]
        row["observed_id"] = api_id if api_id in ability_types.ABILITY_DATA else ability_types.UNKNOWN
        row["product_count"], row["autocast_is_default"] = "product" in ability, "autocast" in ability
        self._write_fields(row, ability)
        if ability["category"] in _CREATION_CATEGORIES:
            product = ability["product"]
            for name in filter(None, (product, self._definitions.units[product].get("rich_type"))):
                self._data["unit_types"][self._unit_ids[name]]["creation_ability"] = ability_id

    def _write_unit_type(self, name: str, unit: Definition) -> None:
        row, fields = self._data["unit_types"][self._unit_ids[name]], dict(unit)
        stats = row["stats"]
        stats[records.ATTACK_RATE] = stats[records.PRODUCTION_RATE] = 1
        for key, stat in _STAT_BY_KEY.items():
            stats[getattr(records, stat)] = _scale_stat(stat, fields.pop(key, 0))
        observed_name = fields.pop("observed_type", "") or name
        row["observed_id"] = unit_types.UNIT_TYPE_BY_NAME.get(observed_name, unit_types.OTHER)
        row["max_shields"] = fields.pop("shields")
        for index, alias in enumerate(fields.pop("tech_aliases")):
            row["tech_aliases"][index] = self._unit_ids[alias]
        for index, weapon in enumerate(fields.pop("weapons")):
            row["weapons"][index], row["weapon_count"] = self._add_weapon(weapon), index + 1
        ability_ids = [self._ability_ids[ability] for ability in fields.pop("abilities")]
        write_type_abilities(self._data, self._unit_ids[name], ability_ids)
        # The API also has attributes that no rule reads, such as Summoned.
        attribute_flags = sum(
            FLAG_BY_ATTRIBUTE.get(attribute, 0) for attribute in {*fields.pop("attributes")}
        )
        self._write_fields(row, fields)
        row["flags"] |= attribute_flags
        row["flags"] |= flags.HAS_SHIELDS * (unit["shields"] > 0) | flags.HAS_ENERGY * (
            unit["max_energy"] > 0
        )

    def _add_weapon(self, weapon: Definition) -> int:
        self._weapon_count += 1
        row, fields = self._data["weapons"][self._weapon_count], dict(weapon)
        row["filter"]["any_of"] = PLANES_BY_TARGETS[fields.pop("targets")]
        row["filter"]["excluded"] = flags.INVULNERABLE | _combine_bits(flags, fields.pop("excluded", ()))
        fields["scan_range"] = max(weapon["scan_range"], weapon["range"])
        rings, shape = fields.pop("splash", ()), fields.pop("splash_shape", "AROUND_TARGET")
        alliances = fields.pop("splash_alliances", ["ENEMY"])
        if rings:
            row["splash_shape"], row["splash_alliances"] = (
                getattr(records, shape),
                _combine_bits(records, alliances),
            )
        for index, (radius, fraction) in enumerate(rings):
            row["splash_radii"][index], row["splash_fractions"][index] = radius, fraction
        self._write_fields(row, fields)
        return self._weapon_count
