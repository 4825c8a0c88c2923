"""Townhall positions. They equal python-sc2's expansion locations, which the host bot uses."""

import numpy as np

from hbot.game.tables import flags
from hbot.game.tables.loader import load_tables
from hbot.macro.placement.geometry import compute_distances, get_positions, sample_grid

CLUSTER_DISTANCE = 10.5  # Between the centers of two groups of resources that merge.
MAX_HEIGHT_DIFFERENCE = 10
MAX_RESOURCE_COUNT = 12  # A larger group is a mineral wall.
MINERAL_DISTANCE, GEYSER_DISTANCE = 6, 7  # The minimum, from a townhall.
_OFFSETS = np.array([(x, y) for x in range(-7, 8) for y in range(-7, 8) if 16 < x * x + y * y <= 64])


def find_bases(
    neutral_units: np.ndarray, is_placeable: np.ndarray, heights: np.ndarray
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return each base's townhall position, and the positions [N, 2] of its resources."""
    tables = load_tables()
    unit_types = neutral_units["unit_type"]
    unit_flags = tables.record[0]["unit_types"]["flags"][unit_types]
    is_resource = unit_flags & flags.RESOURCE != 0
    is_resource &= unit_types != tables.unit_type_by_name["MineralField450"]
    positions = get_positions(neutral_units[is_resource])
    is_geyser = unit_flags[is_resource] & flags.GEYSER != 0
    bases = []
    for group in _cluster_resources(positions, sample_grid(heights, positions).astype(int)):
        if len(group) > MAX_RESOURCE_COUNT:
            continue
        fields, geysers = ([index for index in group if is_geyser[index] == value] for value in (False, True))
        has_two_sides = _are_geysers_opposite(positions[fields], positions[geysers])
        for indices in [[*fields, geyser] for geyser in geysers] if has_two_sides else [group]:
            location = _find_location(positions[indices], is_geyser[indices], is_placeable)
            if location is not None:
                bases.append((location, positions[indices]))
    return bases


def _cluster_resources(positions: np.ndarray, heights: np.ndarray) -> list[list[int]]:
    """Merge the first pair of groups that are near and level, until there is none."""
    groups, centers = [[index] for index in range(len(positions))], positions
    is_level = np.abs(heights[:, None] - heights) <= MAX_HEIGHT_DIFFERENCE
    first = 0
    while first < len(groups):
        is_near = compute_distances(centers[first : first + 1], centers)[0] <= CLUSTER_DISTANCE
        for second in is_near.nonzero()[0].tolist():
            if second != first and is_level[groups[first]][:, groups[second]].all():
                merged = groups[first] + groups[second]
                groups = [group for index, group in enumerate(groups) if index not in (first, second)]
                groups.append(merged)
                centers = np.vstack([np.delete(centers, (first, second), 0), positions[merged].mean(0)])
                # An earlier group can only merge with the new one.
                is_near = compute_distances(centers[-1:], centers[:first])[0] <= CLUSTER_DISTANCE
                first = min(int(is_near.argmax()) if is_near.any() else first, second)
                break
        else:
            first += 1
    return groups


def _are_geysers_opposite(fields: np.ndarray, geysers: np.ndarray) -> bool:
    """Whether a mineral line has a geyser, and so a townhall position, on each side."""
    if len(geysers) != 2 or len(fields) < 6:
        return False
    start, end = fields[list(divmod(int(compute_distances(fields, fields).argmax()), len(fields)))]
    dx, dy = end - start
    sides = ((geysers[:, 0] - start[0]) * dy - (geysers[:, 1] - start[1]) * dx) / np.hypot(dx, dy)
    return bool(sides[0] * sides[1] < 0 and (dx != 0 or np.abs(sides).min() > 3))


def _find_location(
    resources: np.ndarray, is_geyser: np.ndarray, is_placeable: np.ndarray
) -> np.ndarray | None:
    candidates = np.floor(resources.mean(0)) + 0.5 + _OFFSETS
    distances = compute_distances(candidates, resources)
    is_valid = (distances >= np.where(is_geyser, GEYSER_DISTANCE, MINERAL_DISTANCE)).all(1)
    is_valid &= sample_grid(is_placeable, candidates)
    return candidates[is_valid][distances[is_valid].sum(1).argmin()] if is_valid.any() else None
