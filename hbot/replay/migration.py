"""The migration of a parsed replay from format version 1, which has one player, to version 2."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from hbot.replay import schema
from hbot.replay.frames import COLUMN_COUNT, UnitTable
from hbot.replay.schema import Frame, FrameStats, Unit
from hbot.replay.validation import FootprintSize, Integer, Radius, convert_document

OWNERS_BY_ALLIANCE = {1: 1, 4: 2}  # Every other alliance is neutral.
UNIT_FLAGS = schema.HEALTH_IS_PERCENT | schema.VISIBLE_TO[1] | schema.KNOWN_TO[1]
MIN_STRUCTURE_RADIUS = 1.26  # For types whose footprint version 1 lacks.


class _UnitType(Struct):
    name: str
    radius: Radius
    width: FootprintSize
    height: FootprintSize


class _Frame(Struct):
    loop: Any
    totals: Annotated[list[Any], Meta(min_length=6, max_length=6)]
    units: Annotated[
        list[Annotated[tuple[Integer, ...], Meta(min_length=12, max_length=12)]],
        Meta(max_length=schema.MAX_UNITS),
    ]
    gone: list[Integer]


class _Option(Struct):
    name: str
    hand_written: bool


class _Document(Struct):
    """A value of type `Any` is copied, and validated as part of the result."""

    version: int
    map: str
    agent: str
    backend: Any
    seed: Any
    played_on: str
    score: Any
    loops: Any
    error: Any
    arena: Any
    ground: Any
    kinds: dict[str, _UnitType]
    abilities: Any
    frames: Annotated[list[_Frame], Meta(max_length=schema.MAX_FRAMES)]
    options: list[_Option]
    decisions: Any
    masks: Any


def migrate_version_1(
    parsed_json: dict[str, Any], get_loops_per_second: Callable[[str], float]
) -> dict[str, Any]:
    """Version 1 has no game speed, so `get_loops_per_second` derives it from the map's name."""
    document = convert_document(parsed_json, _Document)
    player = {
        "name": document.agent,
        "race": "Terran",
        "result": "",
        "score": document.score,
        "upgrades": [],
        "channels": [],
        "options": [{"name": option.name, "scripted": option.hand_written} for option in document.options],
        "decisions": document.decisions,
        "masks": document.masks,
    }
    unit_types = {
        type_id: {"name": data.name, "radius": data.radius, "width": data.width, "height": data.height}
        | {"is_structure": data.width > 0 or data.radius >= MIN_STRUCTURE_RADIUS}
        for type_id, data in document.kinds.items()
    }
    return {
        key: getattr(document, key) for key in ("map", "backend", "seed", "loops", "error", "abilities")
    } | {
        "version": 2,
        "players": [player],
        "backend_label": document.played_on,
        "loops_per_second": get_loops_per_second(document.map),
        "playable_area": document.arena,
        "terrain": document.ground,
        "heights": [],
        "unit_types": unit_types,
        "effects": {},
        "buff_sets": [[]],
        "frames": _migrate_frames(document.frames),
    }


def _migrate_frames(frames: list[_Frame]) -> list[Frame]:
    table, migrated_frames = UnitTable(), []
    new_ids: dict[int, int] = {}
    for frame in frames:
        rows = {
            row[0]: _migrate_unit(new_ids.setdefault(row[0], len(new_ids) + 1), row) for row in frame.units
        }
        removed_ids = [new_ids[unit_id] for unit_id in frame.gone if unit_id in new_ids]
        row_array = np.array(list(rows.values()), np.int64).reshape(-1, COLUMN_COUNT)
        changes = table.encode_changes(row_array, removed_ids)
        migrated_frames.append({"loop": frame.loop, "stats": [list(FrameStats(*frame.totals))]} | changes)
    return migrated_frames


def _migrate_unit(unit_id: int, row: tuple[int, ...]) -> Unit:
    _, unit_type, alliance, x, y, progress, amount, order_count, ability, target_x, target_y, health = row
    return Unit(
        unit_id,
        x,
        y,
        health,
        ability=ability,
        target_x=target_x,
        target_y=target_y,
        order_count=order_count,
        build_progress=progress,
        resource_amount=amount,
        flags=UNIT_FLAGS,
        unit_type=unit_type,
        owner=OWNERS_BY_ALLIANCE.get(alliance, schema.NEUTRAL),
        max_health=100,
    )
