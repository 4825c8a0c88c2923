"""The initial units of a 1v1 game."""

import math
import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hbot.errors import match_choice
from hbot.game import spawns, unit_catalog
from hbot.game.map_schema import UnitsTable
from hbot.game.rules import snap_to_grid

type Point = tuple[float, float]

WORKER_COUNT = 12
MINERAL_LINE_RADIUS = 10  # From a townhall.
TOWNHALL_SIZE = 5
_LARVA_OFFSETS = ((-1, -3), (0, -3), (1, -3))
# The centers of the cells that surround a townhall.
_RING_OFFSETS = [(x, y) for x in range(-3, 4) for y in range(-3, 4) if 3 in (abs(x), abs(y))]


class RaceUnits(NamedTuple):
    townhall: str
    worker: str


RACES = {
    "Terran": RaceUnits("CommandCenter", "SCV"),
    "Zerg": RaceUnits("Hatchery", "Drone"),
    "Protoss": RaceUnits("Nexus", "Probe"),
}


def match_race(race: object) -> str:
    """Return the name in `RACES` of a string in any letter case, or of python-sc2's `Race`."""
    return match_choice(str(getattr(race, "name", race)), RACES, "race")


def sample_start_locations(locations: Sequence[Point], seed: int) -> list[Point]:
    """Return the locations of players 1 and 2."""
    return random.Random(f"start locations {seed}").sample(list(locations), 2)


def find_fixed_positions(rows: np.ndarray, flag: str) -> list[Point]:
    """Return the positions of the initial units that have `flag` and are the same in every game."""
    is_fixed = (rows["placement"] == spawns.AT_POINT) & (rows["mirror_x"] == 0) & (rows["probability"] == 1)
    rows = rows[
        is_fixed & (rows["count"][:, 0] > 0) & np.isin(rows["unit_type"], unit_catalog.find_dense_ids(flag))
    ]
    return list(zip(rows["x"][:, 0].tolist(), rows["y"][:, 0].tolist(), strict=True))


def snap_townhall(position: Point) -> Point:
    return float(snap_to_grid(position[0], TOWNHALL_SIZE)), float(snap_to_grid(position[1], TOWNHALL_SIZE))


def create_player_tables(owner: int, race: str, location: Point, fields: Sequence[Point]) -> list[UnitsTable]:
    """Return a player's units, the townhall first. `fields` are the positions of the map's mineral fields."""
    x, y = location
    # Offsets from the townhall, so that ties are broken alike at point-symmetric locations.
    sign = (
        1
        if sum(field[0] - x for field in fields if math.dist(field, location) < MINERAL_LINE_RADIUS) < 0
        else -1
    )
    offsets = [(sign * (field_x - x), sign * (field_y - y)) for field_x, field_y in fields]
    offsets = [offset for offset in offsets if math.hypot(*offset) < MINERAL_LINE_RADIUS]
    offsets.sort(key=lambda offset: (math.hypot(*offset), offset))

    def create_table(name: str, offset: Point, field_offset: Point | None = None) -> UnitsTable:
        return UnitsTable(
            name,
            owner=owner,
            positions=((x + sign * offset[0], y + sign * offset[1]),),
            gather_position=field_offset and (x + sign * field_offset[0], y + sign * field_offset[1]),
        )

    tables = [create_table(RACES[race].townhall, (0, 0), offsets[0] if offsets else None)]
    tables += [create_table(RACES[race].worker, *pair) for pair in _assign_workers(offsets)]
    if race == "Zerg":
        larva_positions = tuple((x + dx, y + dy) for dx, dy in _LARVA_OFFSETS)
        tables += [
            UnitsTable("Larva", owner=owner, positions=larva_positions),
            create_table("Overlord", (0, 0)),
        ]
    return tables


def _assign_workers(fields: list[Point]) -> list[tuple[Point, Point | None]]:
    """Return each worker's offset and that of its field. The first of `fields` get a second worker."""
    center = tuple(np.mean(fields, 0)) if fields else (0, -7)
    cells = sorted(_RING_OFFSETS, key=lambda cell: math.dist(cell, center))[:WORKER_COUNT]
    if not fields:
        return [(cell, None) for cell in cells]

    def get_bearing(offset: Point) -> float:
        return math.remainder(math.atan2(offset[1], offset[0]) - math.atan2(center[1], center[0]), math.tau)

    # Pairing both in the order of their bearings keeps the workers' paths from crossing.
    targets = [fields[index % len(fields)] for index in range(WORKER_COUNT)]
    return list(zip(sorted(cells, key=get_bearing), sorted(targets, key=get_bearing), strict=True))
