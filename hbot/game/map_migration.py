"""Migrating a parsed map file from version 1 to version 2."""

import re
from collections.abc import Hashable
from typing import Any, cast

from hbot import validation
from hbot.errors import HbotError
from hbot.game import map_schema, unit_types

# For each table, the version 2 key of each version 1 key that differs.
_RENAMED_KEYS: dict[type, dict[str, str]] = {
    map_schema.MapFile: {
        "loops": "max_game_loops",
        "arena": "playable_area",
        "ground": "terrain",
        "makes": "allowed_unit_types",
        "ends_without": "end_when_none_left",
        "enemy_starts": "start_locations",
    },
    map_schema.ScoreTable: {
        "made": "created",
        "gone": "destroyed",
        "mined": "collected_minerals",
        "gas": "collected_vespene",
        "walls_off": "blocks_path",
        "walked": "builder_distance",
    },
    map_schema.OptionTable: {
        "hesitation": "no_op_penalty",
        "remoteness": "distance_penalty",
        "costs": "step_penalties",
        "settle": "steps_after_action",
        "effort": "budget_multiplier",
        "needs": "initiation_any",
    },
    map_schema.UnitsTable: {
        "at": "positions",
        "within": "area",
        "chance": "probability",
        "away": "min_distance",
        "joins": "use_previous_anchor",
        "regroups": "respawn_survivors",
        "contents": "resource_amount",
    },
}
_ADDED_KEYS = ("victory", "overrides", "generator", "generator_seed", "max_duel_loops", "owner")
_OLD_KEYS = {new: old for renames in _RENAMED_KEYS.values() for old, new in renames.items()}
_NEW_KEYS = {old: new for new, old in _OLD_KEYS.items()}
# Quoted text is matched so that it is skipped: it is a value, not a key.
_MESSAGE_TOKEN = re.compile(r"""(?<!\w)(?:'[^']*'|"[^"]*")|\w+""")

# Where the units of version 1 differ from the game data.
VERSION_1_OVERRIDES = {
    "Baneling": {"weapons": [{"damage": 20, "bonus": {"Light": 15}}]},
    "SCV": {"weapons": [{"range": 0.100097656}]},
}


class MigrationError(HbotError):
    """Its message already has the keys of version 1."""


def migrate_map(document: dict[str, Any]) -> dict[str, Any]:
    """Return the version 2 form of a version 1 `document`. The schema validates its values."""
    root_keys = _get_old_keys(map_schema.MapFile)
    migrated = _rename_keys(document, map_schema.MapFile, "", root_keys)
    for key, schema in (("score", map_schema.ScoreTable), ("option", map_schema.OptionTable)):
        if isinstance(migrated.get(key), dict):
            migrated[key] = _rename_keys(migrated[key], schema, f"{key}.", root_keys)
    if isinstance(migrated.get("units"), list):
        migrated["units"] = [
            _migrate_units_table(table, f"units[{table_number}].", root_keys)
            if isinstance(table, dict)
            else table
            for table_number, table in enumerate(migrated["units"], 1)
        ]
    if "version" in migrated:
        migrated["version"] = 2
    return migrated | {"overrides": VERSION_1_OVERRIDES}


def restore_old_keys(message: str) -> str:
    """Return an error `message` about a migrated document with the keys of version 1."""
    return _MESSAGE_TOKEN.sub(lambda match: _OLD_KEYS.get(match[0], match[0]), message)


def add_rename_hint(message: str) -> str:
    """Name the replacement if `message` rejects a version 1 key in a version 2 document."""
    match = re.match(r"((?:\S+\.)?(\w+)) is not a key here; the keys are (.*)", message)
    if match and (new_key := _NEW_KEYS.get(match[2].casefold())) in match[3].split(", "):
        return f"{match[1]} is a key of version 1; in version 2 it is {new_key}"
    return message


def _get_old_keys(schema: type) -> list[str]:
    keys = validation.get_fields(cast(Hashable, schema))
    return [_OLD_KEYS.get(key, key) for key in keys if key not in _ADDED_KEYS]


def _rename_keys(table: dict[str, Any], schema: type, prefix: str, root_keys: list[str]) -> dict[str, Any]:
    old_keys, new_keys = _get_old_keys(schema), validation.get_fields(cast(Hashable, schema))
    for key in table:
        if key.casefold() in new_keys and key.casefold() not in old_keys:
            old_key = _OLD_KEYS.get(key.casefold())
            remedy = (
                f"in version 1 it is {old_key}" if old_key else "convert the map as docs/maps.md describes"
            )
            raise MigrationError(f"{prefix}{key} is a key of version 2; {remedy}")
    try:
        entries = validation.fold_keys(table, old_keys, prefix, root_keys)
    except HbotError as error:
        raise MigrationError(str(error)) from None
    return {_RENAMED_KEYS[schema].get(key, key): value for key, value in entries.items()}


def _migrate_units_table(table: dict[str, Any], prefix: str, root_keys: list[str]) -> dict[str, Any]:
    table = _rename_keys(table, map_schema.UnitsTable, prefix, root_keys)
    if isinstance(table.get("type"), str):
        name = validation.match_key_choice(f"{prefix}type", table["type"], unit_types.UNIT_TYPE_BY_NAME)
        if unit_types.ALLIANCE[unit_types.UNIT_TYPE_BY_NAME[name]] == unit_types.ENEMY:
            table["owner"] = 2
    return table
