"""The initial layout of a map: its terrain, its spawns and the players' start locations."""

from collections.abc import Sequence

import numpy as np

from hbot.errors import HbotError
from hbot.game import duel, map_layout, map_schema
from hbot.game.duel import Point
from hbot.game.ladder_generator import generate_layout
from hbot.game.terrain import Terrain


def build_layout(map_file: map_schema.MapFile) -> tuple[Terrain, np.ndarray, list[Point]]:
    """Return the terrain, the spawns and all start locations."""
    if map_file.generator:
        terrain, neutral_tables, locations, _ = generate_layout(map_file.generator_seed or 0)
        neutral_rows = map_layout.build_spawns(neutral_tables, terrain, is_numbered=False)
        rows = add_players(neutral_rows, terrain, ["Terran"], locations[:1])
        return (
            terrain,
            map_layout.join_spawns(rows, map_layout.build_spawns(map_file.units, terrain)),
            locations,
        )
    terrain = map_layout.build_terrain(map_file)
    rows = map_layout.join_spawns(map_layout.build_spawns(map_file.units, terrain))
    locations = list(dict.fromkeys(map_file.start_locations))
    # Version 1 listed only the opponent's locations.
    own_location = find_start_location(rows, 1)
    if locations and own_location and own_location not in map(duel.snap_townhall, locations):
        locations.insert(0, own_location)
    return terrain, rows, locations


def find_start_location(rows: np.ndarray, owner: int) -> Point | None:
    positions = duel.find_fixed_positions(rows[rows["owner"] == owner], "TOWNHALL")
    return duel.snap_townhall(positions[0]) if positions else None


def add_players(
    neutral_rows: np.ndarray, terrain: Terrain, races: Sequence[str], locations: Sequence[Point]
) -> np.ndarray:
    """The townhalls spawn first, because `distance` is measured from one and other units must avoid them."""
    fields, townhall_rows, other_rows = duel.find_fixed_positions(neutral_rows, "MINERAL_FIELD"), [], []
    for owner, (race, location) in enumerate(zip(races, locations, strict=True), 1):
        tables = duel.create_player_tables(owner, race, duel.snap_townhall(location), fields)
        try:
            rows = map_layout.build_spawns(tables, terrain, is_numbered=False)
        except HbotError:
            raise HbotError(
                f"the start location {list(location)} is too close to the edge of the map; move it inward"
            ) from None
        townhall_rows.append(rows[:1])
        other_rows.append(rows[1:])
    return map_layout.join_spawns(*townhall_rows, neutral_rows, *other_rows)
