"""Positions of warp-ins and creep tumors, which need no slot."""

import numpy as np

from hbot.game.tables import flags
from hbot.macro.placement import geometry
from hbot.macro.placement.footprints import get_type_columns
from hbot.macro.placement.geometry import UNREACHABLE, compute_distances, get_positions, sample_grid
from hbot.macro.placement.layout import BaseLayout
from hbot.macro.placement.occupancy import MAX_POWER_HEIGHT, Occupancy

ACCELERATOR_DISTANCE = 8  # A pylon this near to the center of a nexus or a warp gate warps units in quickly.
SLOW_WARP_COST = 1000
WARP_SOURCE_COUNT = 4
UNIT_CLEARANCE = 1.25
NEW_CREEP_WEIGHT = 2  # For each sample without creep, against a cell of distance from the enemy.
TUMOR_SEPARATION, NEAR_TUMOR_COST = 8, 4  # The cost is for each cell by which another tumor is nearer.

_WARP_OFFSETS = np.array([(x, y) for x in range(-6, 7, 2) for y in range(-6, 7, 2) if x * x + y * y <= 36])
_CORNER_OFFSETS = np.array([(-0.5, -0.5), (0.5, -0.5), (-0.5, 0.5), (0.5, 0.5)])
_DIRECTIONS = np.array([(np.cos(angle), np.sin(angle)) for angle in np.arange(24) * np.pi / 12])
_TUMOR_OFFSETS = np.concatenate([fraction * _DIRECTIONS for fraction in (1, 0.8, 0.6, 0.4)])
_CREEP_SAMPLE_OFFSETS = np.concatenate([4 * _DIRECTIONS[::4], 8 * _DIRECTIONS[::2]])


def rank_warp_positions(layout: BaseLayout, occupancy: Occupancy) -> np.ndarray:
    """Return powered points on 2x2 free cells: the fast power fields first, then those nearest the enemy."""
    columns, units, sources = get_type_columns(), occupancy.own_units, occupancy.select_power_sources()
    unit_flags, centers = columns.flags[units["unit_type"]], get_positions(sources)
    accelerators = units.compress(
        (unit_flags & flags.ACCELERATES_WARP_IN != 0) & (units["build_progress"] >= 1)
    )
    is_fast = (compute_distances(centers, get_positions(accelerators)) <= ACCELERATOR_DISTANCE).any(1)
    source_costs = sample_grid(layout.enemy_distances, centers) + SLOW_WARP_COST * ~is_fast
    indices = source_costs.argsort(kind="stable")[:WARP_SOURCE_COUNT]
    centers, radii = centers[indices], columns.power_radii[sources["unit_type"][indices]]
    points = np.round(centers)[:, None] + _WARP_OFFSETS
    is_valid = np.linalg.norm(points - centers[:, None], axis=2) < radii[:, None]
    max_heights = sample_grid(layout.heights, centers).astype(int)[:, None] + MAX_POWER_HEIGHT
    is_valid &= sample_grid(layout.heights, points) <= max_heights
    is_valid &= sample_grid(occupancy.is_pathable, points[:, :, None] + _CORNER_OFFSETS).all(2)
    is_valid &= ~sample_grid(layout.is_mineral_line, points)
    distances = sample_grid(layout.enemy_distances, points)
    is_valid &= distances < UNREACHABLE
    costs = (distances + SLOW_WARP_COST * ~is_fast[indices, None])[is_valid]
    points = points[is_valid][costs.argsort(kind="stable")]
    ground_units = get_positions(
        units.compress(unit_flags & (flags.GROUND | flags.STRUCTURE) == flags.GROUND)
    )
    return points[(compute_distances(points, ground_units) >= UNIT_CLEARANCE).all(1)]


def rank_tumor_positions(
    layout: BaseLayout,
    occupancy: Occupancy,
    is_allowed: np.ndarray,
    has_creep: np.ndarray,
    origin: geometry.Point,
    max_distance: float,
) -> np.ndarray:
    """Return cell centers in `is_allowed`, first those that spread the most creep toward the enemy."""
    points = np.floor(origin + (max_distance - 0.75) * _TUMOR_OFFSETS) + 0.5
    points = points[sample_grid(is_allowed, points) & sample_grid(has_creep, points)]
    points = points[~geometry.find_overlaps(get_cell_boxes(points), occupancy.boxes)]
    samples = points[:, None] + _CREEP_SAMPLE_OFFSETS
    gains = (sample_grid(layout.is_pathable, samples) & ~sample_grid(has_creep, samples)).sum(1)
    tumor_distances = compute_distances(points, occupancy.positions[~occupancy.is_blocking])
    costs = sample_grid(layout.enemy_distances, points) - NEW_CREEP_WEIGHT * gains
    costs = costs + NEAR_TUMOR_COST * np.maximum(TUMOR_SEPARATION - tumor_distances, 0).sum(1)
    return points[costs.argsort(kind="stable")]


def get_cell_boxes(points: np.ndarray) -> np.ndarray:
    cells = points.astype(np.int16)
    return np.concatenate([cells, cells + 1], 1)
