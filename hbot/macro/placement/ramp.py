"""The main base's ramp, and its wall at the positions that python-sc2 gives."""

import math
from typing import NamedTuple

import numpy as np

from hbot.macro.placement.geometry import (
    Box,
    Point,
    compute_distances,
    dilate_grid,
    get_add_on_box,
    get_box,
    sample_grid,
)

MIN_RAMP_CELLS = 8
MAX_MAIN_RAMP_DISTANCE = 45  # From the start location.
WALL_TOP_CELL_COUNTS = (2, 5)
WIDE_TOP_CELL_COUNTS = (4, 9)

type Wall = list[tuple[str, float, float]]


class Ramp(NamedTuple):
    upper: np.ndarray  # The centers [N, 2] of its highest cells.
    lower: np.ndarray


def find_ramp_cells(is_pathable: np.ndarray, is_placeable: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Level cells that are pathable and not placeable are vision blockers."""
    padded, (height, width) = np.pad(heights, 1, "edge"), heights.shape
    neighbors = np.array([padded[y : y + height, x : x + width] for y in range(3) for x in range(3)])
    return is_pathable & ~is_placeable & (neighbors != heights).any(0)


def find_main_ramp(is_ramp: np.ndarray, heights: np.ndarray, start_location: Point) -> Ramp | None:
    remaining, ramps = is_ramp.copy(), []
    while remaining.any():
        group = np.zeros_like(remaining)
        group.flat[remaining.argmax()] = True
        while ((grown := dilate_grid(group) & remaining) != group).any():
            group = grown
        remaining &= ~group
        cells = np.argwhere(group)[:, ::-1] + 0.5
        if len(cells) >= MIN_RAMP_CELLS:
            levels = sample_grid(heights, cells)
            ramps.append(Ramp(cells[levels == levels.max()], cells[levels == levels.min()]))
    ramps = [ramp for ramp in ramps if math.dist(ramp.upper.mean(0), start_location) < MAX_MAIN_RAMP_DISTANCE]
    ramps.sort(key=lambda ramp: math.dist(ramp.upper.mean(0), start_location))
    for counts in WALL_TOP_CELL_COUNTS, WIDE_TOP_CELL_COUNTS:
        for ramp in ramps:
            if len(ramp.upper) in counts:
                return ramp
    return ramps[0] if ramps else None


def compute_walls(ramp: Ramp, start_location: Point) -> dict[str, Wall]:
    """Return the wall of each race that has one at `ramp`."""
    if len(ramp.upper) not in WALL_TOP_CELL_COUNTS:
        return {}
    bottom = ramp.lower.mean(0)
    first, second = ramp.upper[np.argsort(-compute_distances(ramp.upper, bottom[None])[:, 0])[:2]]
    if (np.abs(first - second) != 1).any():
        return {}
    center, across = (first + second) / 2, first - second
    uphill = np.array([across[0], -across[1]])
    uphill *= np.sign(uphill @ (center - bottom))
    near_depot, far_depot = sorted(
        (center + uphill / 2 + sign * 1.5 * across for sign in (1, -1)),
        key=lambda position: math.dist(position, start_location),
    )
    barracks = center + 1.5 * uphill
    if barracks[0] + 1 <= max(near_depot[0], far_depot[0]):  # A depot would be on its add-on slot.
        barracks = barracks - (2, 0)
    middle, outer_gateway = center + uphill, far_depot + uphill / 2
    inner_gateway = middle + uphill / 2 + (middle - outer_gateway) / 1.5
    walls = {
        "Terran": [("SupplyDepot", near_depot), ("SupplyDepot", far_depot), ("Barracks", barracks)],
        "Protoss": [("Pylon", middle + 3 * uphill), ("Gateway", outer_gateway), ("Gateway", inner_gateway)],
    }
    return {race: [(name, float(x), float(y)) for name, (x, y) in wall] for race, wall in walls.items()}


def list_wall_boxes(wall: Wall) -> list[Box]:
    """Return the footprint of each structure, and then the barracks' add-on slot."""
    boxes = [get_box(x, y, 3 if name in ("Barracks", "Gateway") else 2) for name, x, y in wall]
    return boxes + [
        get_add_on_box(box) for box, (name, _, _) in zip(boxes, wall, strict=True) if name == "Barracks"
    ]
