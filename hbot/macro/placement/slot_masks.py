"""A structure's effect on the slots and the bases, as bit masks. Games on one layout share the results."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hbot.game.tables import flags
from hbot.macro.placement import geometry, slots
from hbot.macro.placement.footprints import get_type_columns
from hbot.macro.placement.geometry import pack_mask
from hbot.macro.placement.layout import SAME_BASE_DISTANCE, BaseLayout
from hbot.macro.placement.occupancy import Structure, compute_power_matrix

BASE_RADIUS = 11  # A base's resources, and the enemy structures that deny it, are this near to its townhall.


class StructureMasks(NamedTuple):
    blocked_slots: int
    powered_slots: int
    occupied_bases: int
    nearby_bases: int
    is_unplanned: bool  # It is an obstacle on no slot, as a host bot's structures are.


@lru_cache(1 << 15)
def compute_masks(layout: BaseLayout, race: str, structure: Structure) -> StructureMasks:
    (unit_type, x, y), plan, columns = structure, slots.get_slot_plan(layout, race), get_type_columns()
    box, position = geometry.get_box(x, y, int(columns.sizes[unit_type, 0])), np.array([[x, y]])
    boxes = [box, geometry.get_add_on_box(box)] if columns.has_add_on[unit_type] else [box]
    is_obstacle = columns.is_blocking[unit_type] and not columns.flags[unit_type] & flags.GAS_STRUCTURE
    is_unplanned = bool(is_obstacle) and not plan.planned_boxes.issuperset(boxes)
    if is_unplanned:  # Its exits stay free.
        boxes = [geometry.expand_box(box, geometry.LANE_WIDTH) for box in boxes]
    is_pylon, is_townhall = columns.power_radii[unit_type], columns.flags[unit_type] & flags.TOWNHALL
    base_distances = geometry.compute_distances(position, layout.bases)[0]
    return StructureMasks(
        pack_mask(geometry.find_overlaps(plan.boxes, np.array(boxes))),
        pack_mask(compute_power_matrix(layout, plan.positions, position)[:, 0]) if is_pylon else 0,
        pack_mask(base_distances < SAME_BASE_DISTANCE) if is_townhall else 0,
        pack_mask(base_distances < BASE_RADIUS) if columns.is_blocking[unit_type] else 0,
        is_unplanned,
    )
