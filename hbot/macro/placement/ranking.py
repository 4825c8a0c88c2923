"""The slots that suit a structure type, and their static costs."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hbot.game.tables.loader import load_tables
from hbot.macro.placement import slots
from hbot.macro.placement.footprints import get_type_columns
from hbot.macro.placement.geometry import Box, Point, compute_distances
from hbot.macro.placement.layout import CACHE_SIZE, BaseLayout

FRONT_DEFENSES = ("Bunker", "PhotonCannon", "ShieldBattery", "SpineCrawler", "SensorTower")
MINERAL_DEFENSES = ("MissileTurret", "SporeCrawler")
BASE_COST = 25  # For each base after the main base. Costs are in cells of distance.
OTHER_ROLE_COST = 60  # For a slot that was planned for another purpose.
_GENERAL_ROLES = {2: [slots.SMALL], 3: [slots.LARGE, slots.ADD_ON_HOST], 5: [slots.HATCHERY]}


class Candidate(NamedTuple):
    cost: float
    bit: int  # In a mask over the plan's slots.
    base_index: int
    box: Box  # Includes the add-on slot.
    position: Point


def get_anchors(layout: BaseLayout, unit_type: int) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each base, the point that `unit_type` should be near, and the base's cost."""
    name, base_indices = load_tables().unit_type_names[unit_type], np.arange(len(layout.bases))
    if name in FRONT_DEFENSES:  # The natural expansion is in front of the main base.
        return layout.fronts, np.where(base_indices == 1, 0, BASE_COST)
    if name in MINERAL_DEFENSES:
        return np.array(
            [slots.get_mineral_line_center(layout, index) for index in base_indices.tolist()]
        ), base_indices
    return layout.bases, BASE_COST * base_indices


@lru_cache(8 * CACHE_SIZE)
def get_candidates(layout: BaseLayout, race: str, unit_type: int) -> list[Candidate]:
    """Return the slots in order of cost."""
    plan, columns = slots.get_slot_plan(layout, race), get_type_columns()
    name, size = load_tables().unit_type_names[unit_type], int(columns.sizes[unit_type, 0])
    roles = [slots.ADD_ON_HOST] if columns.has_add_on[unit_type] else _GENERAL_ROLES.get(size, [])
    if roles and name in FRONT_DEFENSES:
        roles = [slots.SMALL_FRONT if size == 2 else slots.LARGE_FRONT, *roles]
    elif name in MINERAL_DEFENSES:
        roles = [slots.MINERAL_DEFENSE, *roles]
    indices = np.isin(plan.roles, roles).nonzero()[0]
    positions, base_indices = plan.positions[indices], plan.base_indices[indices]
    anchors, base_costs = get_anchors(layout, unit_type)
    costs = (
        compute_distances(positions, anchors)[np.arange(len(indices)), base_indices]
        + base_costs[base_indices]
    )
    if roles:
        role_cost = slots.DEFENSE_RADIUS if name in FRONT_DEFENSES + MINERAL_DEFENSES else OTHER_ROLE_COST
        costs += role_cost * (plan.roles[indices] != roles[0])
    fields = costs.tolist(), indices.tolist(), base_indices.tolist(), plan.boxes[indices].tolist()
    return sorted(
        Candidate(cost, 1 << index, base_index, tuple(box), tuple(position))
        for cost, index, base_index, box, position in zip(*fields, positions.tolist(), strict=True)
    )
