"""Converting a capture of the real game into a map file."""

import math
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tomli_w
from s2clientprotocol import raw_pb2

from hbot.errors import HbotError
from hbot.game import map_schema, maps
from hbot.game.image_data import decode_image_data
from hbot.game.rules import get_footprint_slices
from hbot.game.terrain import format_height_rows, format_terrain_rows
from hbot.game.unit_catalog import CatalogEntry, get_catalog
from hbot.launcher.capture_reader import Capture, read_capture
from hbot.launcher.terrain_recovery import get_footprint_mask, recover_cells

TEMPLATE_MAP = "BuildMarines"  # Provides the time limit and the options.


class ImportedMap(NamedTuple):
    toml: str
    warnings: list[str]  # One for each unit of the capture that the map lacks.


class _CapturedUnit(NamedTuple):
    message: raw_pb2.Unit
    name: str
    entry: CatalogEntry | None  # None if the simulator has no such type.

    @property
    def position(self) -> list[float]:
        return [self.message.pos.x, self.message.pos.y]


def import_capture(source: Path) -> ImportedMap:
    capture = read_capture(source)
    observation, start_raw = capture.observation.observation, capture.game_info.start_raw
    units = _read_units(capture)
    townhall = next((unit for unit in units if unit.name == "CommandCenter"), None)
    if observation.game_loop > 0 or townhall is None:
        raise HbotError(f"{source} is not the first frame of a Terran game; capture it in on_start")
    try:
        heights = decode_image_data(start_raw.terrain_height)
        cells, spawned_units, warnings = _separate_terrain(start_raw, heights, units)
    except (ValueError, OverflowError, IndexError):
        raise HbotError(f"the grids in {source} are missing or damaged; take the capture again") from None
    template, area = maps.load_map(TEMPLATE_MAP), start_raw.playable_area
    map_name = "".join(filter(str.isprintable, capture.game_info.map_name))
    document = {
        "version": map_schema.VERSION,
        "description": f"{map_name}. Without an opponent, it has the time limit and score of {TEMPLATE_MAP}.",
        "max_game_loops": template.max_game_loops,
        "size": [cells.shape[1], cells.shape[0]],
        "playable_area": [area.p0.x, area.p0.y, area.p1.x, area.p1.y],
        "minerals": observation.player_common.minerals,
        "start_locations": [townhall.position, *([point.x, point.y] for point in start_raw.start_locations)],
        "options": template.option_names,
        "terrain": "\n".join(format_terrain_rows(cells)) + "\n",
        "heights": "\n".join(format_height_rows(heights)) + "\n",
        "score": {"created": {"Marine": 1}},
        "units": _build_units_tables(spawned_units),
    }
    return ImportedMap(tomli_w.dumps(document, multiline_strings=True), warnings)


def _read_units(capture: Capture) -> list[_CapturedUnit]:
    """Return the player's and the neutral units. Names take precedence, because ids vary between versions."""
    catalog = get_catalog()
    names = {entry.api_id: entry.name for entry in catalog.values()}
    names |= {unit.unit_id: unit.name for unit in capture.data.units if unit.name}
    return [
        _CapturedUnit(unit, name := names.get(unit.unit_type, f"type {unit.unit_type}"), catalog.get(name))
        for unit in capture.observation.observation.raw_data.units
        if unit.alliance in (raw_pb2.Self, raw_pb2.Neutral)
    ]


def _separate_terrain(
    start_raw: raw_pb2.StartRaw, heights: np.ndarray, units: list[_CapturedUnit]
) -> tuple[np.ndarray, list[_CapturedUnit], list[str]]:
    """Return the terrain's flags, the units to spawn, and a warning for each unit that becomes terrain."""
    pathable = decode_image_data(start_raw.pathing_grid) != 0
    placeable = decode_image_data(start_raw.placement_grid) != 0
    covered, obstructed = np.zeros((2, *pathable.shape), bool)
    spawned_units, warnings = [], []
    for unit in units:
        x, y = unit.position
        if unit.entry is None:
            size = 2 * math.floor(min(unit.message.radius, 1.5))
            obstructed[get_footprint_slices(x, y, size, size)] = True
            warnings.append(_format_warning(unit, "the simulator has no such type"))
            continue
        if unit.entry.width and "PATHABLE_FOOTPRINT" not in unit.entry.flags:
            footprint = get_footprint_mask(unit.entry, x, y, pathable.shape)
            # A grid may omit a unit under fog, on its placeable cells or on all of them.
            is_shown = not unit.entry.resource_amount and not pathable[int(y), int(x)]
            if unit.entry.is_neutral and is_shown and (footprint & pathable & ~placeable).any():
                warnings.append(_format_warning(unit, "its footprint is smaller than the simulator's"))
                continue
            covered |= footprint
        spawned_units.append(unit)
    return recover_cells(pathable, placeable, heights, covered, obstructed), spawned_units, warnings


def _format_warning(unit: _CapturedUnit, cause: str) -> str:
    x, y = unit.position
    return f"{unit.name!r:.60} at [{x:g}, {y:g}] became indestructible terrain: {cause}"


def _build_units_tables(units: list[_CapturedUnit]) -> list[dict[str, Any]]:
    """Return one `[[units]]` table for each run of units that differ only in position.

    The capture's order is kept, because python-sc2's clustering of resources into expansions depends on it.
    """
    position_by_tag = {unit.message.tag: unit.position for unit in units}

    def build_table(unit: _CapturedUnit) -> dict[str, Any]:
        message, table = unit.message, dict[str, Any](type=unit.name)
        amount = message.mineral_contents or message.vespene_contents  # 0 under fog.
        if unit.entry and unit.entry.resource_amount and amount not in (0, unit.entry.resource_amount):
            table["resource_amount"] = amount
        target_tags = [order.target_unit_tag for order in message.orders]
        target_tags += [rally_target.tag for rally_target in message.rally_targets]
        if target_tags and target_tags[0] in position_by_tag:
            table["gather_at"] = position_by_tag[target_tags[0]]
        elif unit.name == "CommandCenter":  # Older game versions do not report the rally point.
            table["gather"] = True
        return table

    return [
        table | {"positions": [unit.position for unit in group]}
        for table, group in groupby(units, key=build_table)
    ]
