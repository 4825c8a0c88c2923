"""Static analysis of a map from one start location."""

import math
from collections import OrderedDict

import numpy as np

from hbot.game.duel import TOWNHALL_SIZE
from hbot.game.player_view import PlayerView, TerrainView, slice_row
from hbot.game.tables import flags
from hbot.game.tables.records import NEUTRAL
from hbot.macro.placement import geometry
from hbot.macro.placement.bases import find_bases
from hbot.macro.placement.footprints import (
    get_boxes,
    get_type_columns,
    rasterize_structures,
    select_structures,
)
from hbot.macro.placement.geometry import LANE_WIDTH, UNREACHABLE, Box, Point, expand_box, get_box, slice_box
from hbot.macro.placement.ramp import Wall, compute_walls, find_main_ramp, find_ramp_cells, list_wall_boxes

MAX_BASE_COUNT = 32
CACHE_SIZE = 256
ENEMY_DISTANCE_WEIGHT = 0.4  # Of a base's distance from the enemy, against its distance from the main base.
SAME_BASE_DISTANCE = 6
RAMP_CLEARANCE = 2
FRONT_DISTANCE = 6  # From a townhall's edge, along the path to the enemy.

_layouts = OrderedDict[tuple[object, ...], "BaseLayout"]()


class BaseLayout:
    """Grids are indexed [y, x]. They describe the map with its neutral structures and no player's."""

    def __init__(self, terrain: TerrainView, neutral_structures: np.ndarray) -> None:
        self.heights, self.enemy_start_locations = terrain.heights, terrain.enemy_start_locations
        is_neutral = rasterize_structures(neutral_structures, terrain.heights.shape)
        is_flat = get_type_columns().flags[neutral_structures["unit_type"]] & flags.PATHABLE_FOOTPRINT != 0
        is_plate = rasterize_structures(neutral_structures[is_flat], terrain.heights.shape)
        self.is_pathable = terrain.is_pathable & (is_plate | ~is_neutral)
        self.is_placeable = terrain.is_placeable & self.is_pathable & ~is_neutral
        self.ground_distances = self.compute_distance_field([terrain.start_location])
        self.enemy_distances = self.compute_distance_field(self._find_enemy_sources())
        self.bases, self.resources = self._order_bases(terrain, neutral_structures)
        self.townhall_boxes = np.array([get_box(x, y, TOWNHALL_SIZE) for x, y in self.bases], np.int16)

        is_ramp = find_ramp_cells(terrain.is_pathable, terrain.is_placeable, terrain.heights)
        ramp = find_main_ramp(is_ramp, terrain.heights, terrain.start_location)
        self.ramp_top: Point | None = None if ramp is None else tuple(ramp.upper.mean(0).tolist())
        walls = {} if ramp is None else compute_walls(ramp, terrain.start_location)
        self._walls = {race: wall for race, wall in walls.items() if self._is_wall_placeable(wall)}

        self.is_mineral_line = self._draw_mineral_lines()
        # No structure but the wall and the townhalls goes on these cells.
        self.is_protected = self.is_mineral_line | geometry.dilate_grid(is_ramp, RAMP_CLEARANCE)
        self.is_protected |= self._draw_routes()
        for box in self.townhall_boxes.tolist():
            slice_box(self.is_protected, expand_box(box, LANE_WIDTH))[:] = True
        self.fronts = np.array([self._find_front(box) for box in self.townhall_boxes.tolist()])
        if self.ramp_top:
            self.fronts[0] = self.ramp_top

    def get_wall(self, race: str) -> Wall:
        """Return the unit type name and the position of each structure of the ramp wall."""
        return list(self._walls.get(race, ()))

    def compute_distance_field(self, points: list[Point]) -> np.ndarray:
        sources = np.zeros_like(self.is_pathable)
        geometry.fill_boxes(sources, [get_box(x, y, 1) for x, y in points], True)
        return geometry.compute_distance_field(self.is_pathable, sources)

    def _find_enemy_sources(self) -> list[Point]:
        """Without a reachable enemy start location, attacks are assumed to come from the farthest cell."""
        distances = np.where(self.ground_distances < UNREACHABLE, self.ground_distances, 0)
        y, x = divmod(int(distances.argmax()), distances.shape[1])
        locations = [point for point in self.enemy_start_locations if distances[int(point[1]), int(point[0])]]
        return locations or [(x + 0.5, y + 0.5)]

    def _order_bases(
        self, terrain: TerrainView, structures: np.ndarray
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        main_resources, expansions = np.empty((0, 2)), []
        for location, resources in find_bases(structures, terrain.is_placeable, terrain.heights):
            box = get_box(location[0], location[1], TOWNHALL_SIZE)
            own_distance, enemy_distance = (
                slice_box(field, expand_box(box, LANE_WIDTH)).min()
                for field in (self.ground_distances, self.enemy_distances)
            )
            if math.dist(location, terrain.start_location) < SAME_BASE_DISTANCE:
                main_resources = resources
            elif own_distance < UNREACHABLE and slice_box(terrain.is_placeable, box).all():
                cost = own_distance - ENEMY_DISTANCE_WEIGHT * enemy_distance
                expansions.append((cost, location, resources))
        expansions = sorted(expansions, key=lambda expansion: expansion[0])[: MAX_BASE_COUNT - 1]
        locations = np.array([terrain.start_location, *(location for _, location, _ in expansions)])
        return locations, [main_resources, *(resources for _, _, resources in expansions)]

    def _is_wall_placeable(self, wall: Wall) -> bool:
        return all(slice_box(self.is_placeable, box).all() for box in list_wall_boxes(wall)[: len(wall)])

    def _draw_mineral_lines(self) -> np.ndarray:
        grid = np.zeros_like(self.is_pathable)
        fractions = np.linspace(0, 1, 12)[:, None, None]
        for base, resources in zip(self.bases, self.resources, strict=True):
            cells = (base + fractions * (resources - base)).astype(int)
            grid[cells[..., 1], cells[..., 0]] = True
        return geometry.dilate_grid(grid)

    def _draw_routes(self) -> np.ndarray:
        """Return corridors from the main base to every other base, and to the enemy."""
        grid, boxes = np.zeros_like(self.is_pathable), self.townhall_boxes.tolist()
        routes = [(self.ground_distances, box) for box in boxes] + [(self.enemy_distances, boxes[0])]
        for distances, box in routes:
            for x, y in geometry.trace_path(distances, expand_box(box, 1)):
                grid[y, x] = True
        return geometry.dilate_grid(grid)

    def _find_front(self, townhall_box: Box) -> Point:
        path = geometry.trace_path(self.enemy_distances, townhall_box)[: FRONT_DISTANCE + 1]
        x, y = path[-1] if path else townhall_box[:2]
        return x + 0.5, y + 0.5


def get_layout(view: PlayerView, row: int) -> BaseLayout:
    """Return the layout of one game. Games with the same terrain and start location share it."""
    terrain = view.read_terrain(row)
    neutral_structures = select_structures(view.read_units(NEUTRAL, row))
    structures = select_structures(
        np.concatenate([table[slice_row(table, row)] for table in (view.units, view.enemies)])
    )
    # The pathing grid has the players' structures, also the enemy's first townhall in the fog of war.
    is_pathable = terrain.is_pathable.copy()
    boxes = get_boxes(structures["unit_type"], geometry.get_positions(structures)).tolist()
    boxes += [
        get_box(x, y, TOWNHALL_SIZE) for x, y in (terrain.start_location, *terrain.enemy_start_locations)
    ]
    for box in boxes:
        slice_box(is_pathable, box)[:] |= slice_box(terrain.is_placeable, box)
    key = (
        terrain.start_location,
        terrain.enemy_start_locations,
        terrain.heights.shape,
        terrain.heights.tobytes(),
        np.packbits([is_pathable, terrain.is_placeable]).tobytes(),
        *(neutral_structures[name].tobytes() for name in ("unit_type", "x", "y")),
    )
    if key not in _layouts:
        _layouts[key] = BaseLayout(terrain._replace(is_pathable=is_pathable), neutral_structures)
        if len(_layouts) > CACHE_SIZE:
            _layouts.popitem(last=False)
    return _layouts[key]
