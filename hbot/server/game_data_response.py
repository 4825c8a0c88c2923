"""Builds the API's `ResponseData` from the game tables."""

from typing import Any

from s2clientprotocol import sc2api_pb2

from hbot.game.tables import records
from hbot.game.tables.definitions import Definition, read_data_file
from hbot.game.tables.loader import GameTables
from hbot.game.unit_types import LOOPS_PER_SECOND


def build_response_data(tables: GameTables) -> sc2api_pb2.ResponseData:
    """Entries are sorted by id: python-sc2 takes an ability's cost from the first type that it creates."""
    api_only = read_data_file("api_only.toml")
    unit_ids = {name: unit["api_id"] for name, unit in (tables.units | api_only["units"]).items()}
    units = [_describe_unit_type(name, unit, unit_ids) for name, unit in tables.units.items()]
    units += [
        {"unit_id": unit["api_id"], "name": name, "race": unit["race"], "available": True}
        for name, unit in api_only["units"].items()
    ]
    # An ability without `api` is passive, or is another row for the id of its `base`.
    abilities = [ability | ability["api"] for ability in tables.abilities.values() if "api" in ability]
    abilities += api_only["abilities"].values()
    upgrades = [_describe_upgrade(name, upgrade) for name, upgrade in tables.upgrades.items()]
    fields: dict[str, Any] = {
        "units": sorted(units, key=lambda entry: entry["unit_id"]),
        "abilities": sorted(map(_describe_ability, abilities), key=lambda entry: entry["ability_id"]),
        "upgrades": sorted(upgrades, key=lambda entry: entry["upgrade_id"]),
        "buffs": [{"buff_id": api_id, "name": name} for name, api_id in api_only["buffs"].items()],
        "effects": [_describe_effect(name, effect) for name, effect in api_only["effects"].items()],
    }
    return sc2api_pb2.ResponseData(**fields)


def _describe_unit_type(name: str, unit: Definition, unit_ids: dict[str, int]) -> dict[str, Any]:
    unit = unit | unit.get("api", {})
    return {
        "unit_id": unit["api_id"],
        "name": unit.get("name", name),
        "available": True,
        "race": unit["race"],
        "attributes": unit["attributes"],
        "mineral_cost": unit["minerals"],
        "vespene_cost": unit["vespene"],
        "food_required": unit["food_required"],
        "food_provided": unit["food_provided"],
        "cargo_size": unit["cargo_size"],
        "build_time": unit.get("build_time", 0) * LOOPS_PER_SECOND,
        "ability_id": unit.get("ability_id", 0),
        "movement_speed": unit["speed"],
        "armor": unit["armor"],
        "sight_range": unit["sight"],
        "has_minerals": "MINERAL_FIELD" in unit["flags"],
        "has_vespene": "GEYSER" in unit["flags"] or "GAS_STRUCTURE" in unit["flags"],
        "tech_alias": [unit_ids[alias] for alias in unit["tech_aliases"]],
        "unit_alias": unit_ids[unit["unit_alias"]] if "unit_alias" in unit else 0,
        "tech_requirement": unit_ids[unit["tech_requirement"]] if "tech_requirement" in unit else 0,
        "require_attached": unit.get("require_attached", False),
        "weapons": [_describe_weapon(weapon) for weapon in unit["weapons"] if not weapon.get("is_hidden")],
    }


def _describe_weapon(weapon: Definition) -> dict[str, Any]:
    bonuses = weapon.get("bonus", {})
    return {
        "type": weapon["targets"].capitalize(),
        "damage": weapon["damage"],
        "damage_bonus": [{"attribute": name, "bonus": bonus} for name, bonus in bonuses.items() if bonus],
        "attacks": weapon["attack_count"],
        "range": weapon["range"],
        "speed": weapon["period"],
    }


def _describe_ability(ability: Definition) -> dict[str, Any]:
    link_name, button_name, friendly_name = ability["names"]
    return {
        "ability_id": ability["api_id"],
        "remaps_to_ability_id": ability.get("generic_id", 0),
        "link_name": link_name,
        "button_name": button_name,
        "friendly_name": friendly_name,
        "available": True,
        "target": getattr(records, ability.get("target", "NO_TARGET")),
        "cast_range": ability.get("range", 0),
        "allow_autocast": "autocast" in ability,
        "is_building": "footprint_radius" in ability,
        "footprint_radius": ability.get("footprint_radius", 0),
    }


def _describe_upgrade(name: str, upgrade: Definition) -> dict[str, Any]:
    return {
        "upgrade_id": upgrade["api_id"],
        "name": name,
        "mineral_cost": upgrade["minerals"],
        "vespene_cost": upgrade["vespene"],
        "research_time": upgrade["duration"] * LOOPS_PER_SECOND,
        "ability_id": upgrade["api"]["ability_id"],
    }


def _describe_effect(name: str, effect: Definition) -> dict[str, Any]:
    return {
        "effect_id": effect["api_id"],
        "name": name,
        "friendly_name": effect["friendly_name"],
        "radius": effect["radius"],
    }
