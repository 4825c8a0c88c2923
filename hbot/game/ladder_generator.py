"""Generating point-symmetric, ladder-like terrain from a seed.

One side is drawn with its main base at the origin's corner. The other side is its rotation by 180 degrees.
"""

import random
from typing import NamedTuple

import numpy as np

from hbot.game.duel import Point
from hbot.game.map_schema import UnitsTable
from hbot.game.rules import PATHABLE, PLACEABLE
from hbot.game.terrain import Terrain

type Cell = tuple[int, int]
type Direction = tuple[int, int]  # A diagonal: each component is 1 or -1.

MAP_SIZES = (144, 152)  # python-sc2 unpacks grids in whole bytes.
BORDER = 6  # Unplayable cells at each edge.
LOW_HEIGHT, LEVEL_HEIGHT = 191, 16  # In the API's height bytes.
OBSTACLE_HEIGHT = LOW_HEIGHT + 2 * LEVEL_HEIGHT
CLIFF_WIDTH = 2
# A ramp descends along a diagonal. Its length and half widths count diagonal rows of cells.
RAMP_LENGTH = 8
RAMP_WALL_WIDTH = 3
MAIN_RAMP_HALF_WIDTH = 1  # Gives 2 top cells, from which python-sc2 computes its walls.
WIDE_RAMP_HALF_WIDTHS = (3, 5)  # 4 or 6 top cells. python-sc2 takes a ramp with 5 for a main ramp.
BASE_RADIUS = 8
PASSAGE_WIDTH = 6  # From an obstacle to a base, a ramp or an unpathable cell.
OBSTACLE_SAMPLES = 300
ROCK_SIZE = 6

# Offsets from a townhall, as on ladder maps, for resources in the direction (1, 1).
RESOURCE_OFFSETS = {
    "MineralField": ((6.5, 0), (6.5, 2), (2.5, 6), (-0.5, 6)),
    "MineralField750": ((7.5, 1), (6.5, 4), (5.5, 5), (0.5, 7)),
    "VespeneGeyser": ((7, -3), (-4, 7)),
}


class Layout(NamedTuple):
    terrain: Terrain
    neutral_units: list[UnitsTable]
    start_locations: list[Point]
    base_locations: list[Point]  # Opposite bases are adjacent: the mains, the naturals, then the others.


class _Base(NamedTuple):
    cell: Cell
    resource_direction: Direction


class _Ramp(NamedTuple):
    top: Cell
    direction: Direction  # Downhill.
    half_width: int
    upper_level: int


def generate_layout(seed: int) -> Layout:
    return _LayoutBuilder(random.Random(f"terrain {seed}")).build_layout()


class _LayoutBuilder:
    """Grids cover the playable area, and are indexed [y, x]."""

    def __init__(self, generator: random.Random) -> None:
        self._random = generator
        self._width, self._height = (generator.choice(MAP_SIZES) - 2 * BORDER for _ in "xy")
        self._y, self._x = np.indices((self._height, self._width))
        self._levels = np.zeros(self._x.shape, int)
        self._bases: list[_Base] = []
        self._ramps: list[_Ramp] = []

    def build_layout(self) -> Layout:
        self._add_main_and_natural()
        self._add_corner_base()
        self._add_low_bases()
        levels = np.maximum(self._levels, _rotate(self._levels))
        self._heights = LOW_HEIGHT + LEVEL_HEIGHT * levels
        self._cells = np.where(_dilate(levels, CLIFF_WIDTH) > levels, 0, PATHABLE | PLACEABLE)
        for ramp in self._ramps:
            self._draw_ramp(ramp)
        self._bevel_corners()
        rock_position = self._draw_wall()
        self._draw_obstacles()
        return self._orient_layout(rock_position)

    def _sample_cell(self, x: int, y: int, spread: int = 2) -> Cell:
        return x + self._random.randint(0, spread), y + self._random.randint(0, spread)

    def _add_main_and_natural(self) -> None:
        x, y = self._x, self._y
        ramp_x, ramp_y = self._sample_cell(26, 24, 3)
        natural_x, natural_y = self._sample_cell(16, ramp_y + 18, 3)
        # The natural's exit is in the middle of its plateau's diagonal edge.
        exit_x, exit_y = natural_x + 18, natural_y + 1
        is_natural = (x <= exit_x + 10) & (y >= ramp_y) & (y <= natural_y + 12) & (x + y <= exit_x + exit_y)
        is_main = (x <= ramp_x + self._random.randint(8, 11)) & (y <= ramp_y + 7) & (x + y <= ramp_x + ramp_y)
        self._levels[is_natural], self._levels[is_main] = 1, 2
        self._bases += [_Base(self._sample_cell(12, 12), (-1, -1)), _Base((natural_x, natural_y), (-1, 1))]
        self._ramps += [
            _Ramp((ramp_x, ramp_y), (1, 1), MAIN_RAMP_HALF_WIDTH, 2),
            _Ramp((exit_x, exit_y), (1, 1), self._random.choice(WIDE_RAMP_HALF_WIDTHS), 1),
        ]

    def _add_corner_base(self) -> None:
        x, y = self._x, self._y
        base_x, base_y = self._sample_cell(12, self._height - 15)
        ramp_x, ramp_y = self._sample_cell(base_x + 7, base_y - 9)
        self._levels[(x <= ramp_x + 7) & (y >= ramp_y - 8) & (x - y <= ramp_x - ramp_y)] = 1
        self._bases.append(_Base((base_x, base_y), (-1, 1)))
        self._ramps.append(_Ramp((ramp_x, ramp_y), (1, -1), self._random.choice(WIDE_RAMP_HALF_WIDTHS), 1))

    def _add_low_bases(self) -> None:
        self._bases += [
            _Base(self._sample_cell(12, 77, 4), (-1, self._random.choice((-1, 1)))),
            _Base(self._sample_cell(54, 12, 3), (-1, -1)),
            _Base(self._sample_cell(self._width - 50, 12, 3), (1, -1)),
        ]
        if self._random.random() < 0.5:
            self._bases.append(_Base(self._sample_cell(self._width - 48, 44, 4), (1, -1)))

    def _draw_ramp(self, ramp: _Ramp) -> None:
        dx, dy = (self._x - ramp.top[0]) * ramp.direction[0], (self._y - ramp.top[1]) * ramp.direction[1]
        descent, offset = dx + dy, np.abs(dx - dy + 1)
        is_wall = (descent > 0) & (descent < RAMP_LENGTH) & (offset <= ramp.half_width + RAMP_WALL_WIDTH)
        is_ramp = (descent >= 0) & (descent <= RAMP_LENGTH) & (offset <= ramp.half_width + (descent == 1))
        heights = LOW_HEIGHT + LEVEL_HEIGHT * ramp.upper_level - descent * LEVEL_HEIGHT // RAMP_LENGTH
        self._draw_cells(is_wall, 0, heights)
        self._draw_cells(is_ramp, PATHABLE, heights)

    def _draw_cells(self, mask: np.ndarray, cell_flags: int, heights: np.ndarray | int) -> None:
        """Draw on both sides of the map."""
        for cells_view, heights_view in (
            (self._cells, self._heights),
            (_rotate(self._cells), _rotate(self._heights)),
        ):
            cells_view[mask] = cell_flags
            np.copyto(heights_view, heights, where=mask)

    def _get_octagon(self, center: Point, radius_x: int, radius_y: int) -> np.ndarray:
        dx, dy = np.abs(self._x - center[0]), np.abs(self._y - center[1])
        return (
            (dx <= radius_x)
            & (dy <= radius_y)
            & (dx + dy <= radius_x + radius_y - min(radius_x, radius_y) * 0.6)
        )

    def _bevel_corners(self) -> None:
        for corner_y in 0, self._height - 1:
            distances = self._x + np.abs(self._y - corner_y)
            self._draw_cells(distances < self._random.randint(6, 9), 0, self._heights.copy())

    def _draw_wall(self) -> Point:
        """Separate the two low bases at the edge y = 0. Return the center of a gap that rocks close."""
        x, gap_y = sum(base.cell[0] for base in self._bases[4:6]) // 2, self._random.randint(10, 14)
        is_gap = np.abs(self._y + 0.5 - gap_y) < ROCK_SIZE / 2
        self._draw_cells(self._get_octagon((x, 0), 3, gap_y + 12) & ~is_gap, 0, OBSTACLE_HEIGHT)
        return x, gap_y

    def _draw_obstacles(self) -> None:
        """Obstacles touch nothing, so they cannot disconnect the terrain."""
        is_reserved = (self._cells != PATHABLE | PLACEABLE) | (self._heights != LOW_HEIGHT)
        # The center has the watchtower, and keeps an obstacle apart from its own rotation.
        is_reserved |= self._get_octagon((self._width / 2, self._height / 2), 2, 2)
        for base in self._bases:
            is_reserved |= self._get_octagon(base.cell, BASE_RADIUS, BASE_RADIUS)
        is_reserved |= _rotate(is_reserved)
        for index in range(OBSTACLE_SAMPLES):
            min_radius = 6 - 4 * index // OBSTACLE_SAMPLES  # The large ones are placed first.
            radii = [self._random.randint(min_radius, min_radius + 4) for _ in "xy"]
            margin_x, margin_y = (radius + PASSAGE_WIDTH for radius in radii)
            x = self._random.randrange(margin_x, self._width - margin_x)
            y = self._random.randrange(margin_y, self._height - margin_y)
            if not is_reserved[y - margin_y : y + margin_y + 1, x - margin_x : x + margin_x + 1].any():
                mask = self._get_octagon((x, y), *radii)
                self._draw_cells(mask, 0, OBSTACLE_HEIGHT)
                is_reserved |= mask | _rotate(mask)

    def _orient_layout(self, rock_position: Point) -> Layout:
        """Transpose and mirror the map at random, and add its border and its neutral units."""
        is_transposed, is_mirrored = self._random.random() < 0.5, self._random.random() < 0.5

        def orient_grid(grid: np.ndarray) -> np.ndarray:
            return (grid.T if is_transposed else grid)[:, :: -1 if is_mirrored else 1].astype(np.uint8)

        def orient_vector(x: float, y: float) -> Point:
            x, y = (y, x) if is_transposed else (x, y)
            return -x if is_mirrored else x, y

        cells = np.ascontiguousarray(np.pad(orient_grid(self._cells), BORDER))
        heights = np.ascontiguousarray(
            np.pad(orient_grid(self._heights), BORDER)
        )  # ares needs a lower border.
        height, width = cells.shape

        def get_positions(x: float, y: float) -> tuple[Point, ...]:
            """Return a position of the drawn side and its opposite."""
            dx, dy = orient_vector(x - self._width / 2, y - self._height / 2)
            return tuple((width / 2 + sign * dx, height / 2 + sign * dy) for sign in (1, -1))

        base_locations, tables = [], []
        for (x, y), direction in self._bases:
            direction_x, direction_y = orient_vector(*direction)
            for sign, location in zip((1, -1), get_positions(x + 0.5, y + 0.5), strict=True):
                base_locations.append(location)
                tables += _create_resource_tables(location, sign * direction_x, sign * direction_y)
        tables.append(UnitsTable("XelNagaTower", positions=((width / 2, height / 2),)))
        tables.append(UnitsTable("DestructibleRockEx16x6", positions=get_positions(*rock_position)))
        playable_area = BORDER, BORDER, width - BORDER, height - BORDER
        terrain = Terrain(cells, heights, playable_area, cells & PLACEABLE != 0)
        return Layout(terrain, tables, base_locations[:2], base_locations)


def _create_resource_tables(location: Point, sign_x: float, sign_y: float) -> list[UnitsTable]:
    x, y = location
    return [
        UnitsTable(name, positions=tuple((x + sign_x * dx, y + sign_y * dy) for dx, dy in offsets))
        for name, offsets in RESOURCE_OFFSETS.items()
    ]


def _rotate(grid: np.ndarray) -> np.ndarray:
    """Return a view of `grid`, rotated by 180 degrees."""
    return grid[::-1, ::-1]


def _dilate(grid: np.ndarray, radius: int) -> np.ndarray:
    """Return the maximum over the square around each cell."""
    padded, (height, width) = np.pad(grid, radius), grid.shape
    rows = np.max([padded[offset : offset + height] for offset in range(2 * radius + 1)], 0)
    return np.max([rows[:, offset : offset + width] for offset in range(2 * radius + 1)], 0)
