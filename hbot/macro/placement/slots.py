"""Plans the structure positions of each base.

With every slot filled, all other pathable cells stay connected, also for the largest units, and each slot
borders a lane on which nothing is built. So no subset of the slots encloses a unit.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hbot.game.duel import TOWNHALL_SIZE
from hbot.macro.placement import geometry
from hbot.macro.placement.geometry import LANE_WIDTH, Box, expand_box, get_add_on_box, get_box, slice_box
from hbot.macro.placement.layout import CACHE_SIZE, BaseLayout
from hbot.macro.placement.ramp import list_wall_boxes

# A slot's role.
SMALL, LARGE, ADD_ON_HOST, HATCHERY, SMALL_FRONT, LARGE_FRONT, MINERAL_DEFENSE = range(7)
ROLE_SIZES = (2, 3, 3, TOWNHALL_SIZE, 2, 3, 2)

MAIN_RADIUS, EXPANSION_RADIUS = 32, 17  # Ground distances from a townhall.
PLANNED_BASE_COUNT = 10  # Later bases get no slots.
MAX_HEIGHT_DIFFERENCE = 4
HATCHERY_RESOURCE_DISTANCE = 9.5
HATCHERY_DISTANCE = 12  # From the townhall, which leaves its creep to the structures that need it.
DEFENSE_RADIUS = 9  # From the defended point.


LEFT, RIGHT, BOTTOM, TOP = range(4)


class Block(NamedTuple):
    """Adjacent slots. Its other sides may touch cliffs or other blocks."""

    width: int
    height: int
    slots: Sequence[tuple[int, int, int]]  # The role, and the offset of the bottom left cell.
    lane_sides: Sequence[Sequence[int]]  # Alternatives, each of which gives every slot a lane.


def _create_single_block(role: int) -> Block:
    return Block(ROLE_SIZES[role], ROLE_SIZES[role], [(role, 0, 0)], [[LEFT], [RIGHT], [BOTTOM], [TOP]])


def _create_production_block(count: int) -> Block:
    """The two cells above an add-on need a lane too, since a new unit may appear there."""
    slots = [(ADD_ON_HOST, 0, 3 * index) for index in range(count)]
    return Block(5, 3 * count, slots, [[LEFT, RIGHT], [TOP]] if count == 1 else [[LEFT, RIGHT]])


def _create_pylon_block(column_count: int) -> Block:
    """Two rows of 3x3 slots, beside a column of pylons."""
    slots = [(LARGE, 2 + 3 * x, 3 * y) for x in range(column_count) for y in range(2)]
    slots += [(SMALL, 0, 2 * y) for y in range(3)]
    return Block(
        2 + 3 * column_count, 6, slots, [[LEFT, RIGHT] if column_count == 1 else [LEFT, BOTTOM, TOP]]
    )


# In packing order: a block, and the count of its first slot's role at which packing stops, in the main base
# and in an expansion.
_RECIPES = {
    "Terran": [
        *((_create_production_block(count), 13, 6) for count in (4, 3, 2, 1)),
        (_create_single_block(LARGE), 4, 2),
        (_create_single_block(SMALL), 28, 10),
    ],
    "Protoss": [
        *((_create_pylon_block(column_count), 24, 8) for column_count in (2, 1)),
        (_create_single_block(LARGE), 24, 10),
        (_create_single_block(SMALL), 40, 14),
    ],
    "Zerg": [
        (_create_single_block(HATCHERY), 2, 1),
        (_create_single_block(LARGE), 12, 8),
        (_create_single_block(SMALL), 3, 2),
    ],
}


class SlotPlan:
    """Arrays over the slots of one race on one layout."""

    def __init__(self, layout: BaseLayout, race: str) -> None:
        self._layout, self._slots = layout, list[tuple[int, int, int, int]]()
        wall = layout.get_wall(race)
        wall_boxes = list_wall_boxes(wall)
        self.wall = [(name, box) for (name, _, _), box in zip(wall, wall_boxes, strict=False)]
        self._is_pathable, self.is_protected = layout.is_pathable.copy(), layout.is_protected.copy()
        geometry.fill_boxes(self._is_pathable, [*wall_boxes, *layout.townhall_boxes.tolist()], False)
        geometry.fill_boxes(self.is_protected, [expand_box(box, LANE_WIDTH) for box in wall_boxes], True)
        self._is_wide = self._find_wide_cells()
        self.areas = [self._find_area(index) for index in range(len(layout.bases))]
        for base_index in range(min(len(layout.bases), PLANNED_BASE_COUNT)):
            self._plan_base(base_index, race)

        self.roles, self.base_indices, left, bottom = np.array(self._slots, np.int16).reshape(-1, 4).T
        sizes = np.take(ROLE_SIZES, self.roles)
        self.positions = np.column_stack([left + sizes / 2, bottom + sizes / 2])
        widths = sizes + 2 * (self.roles == ADD_ON_HOST)
        self.boxes = np.column_stack([left, bottom, left + widths, bottom + sizes]).astype(np.int16)
        # For Protoss, the slots that need power.
        self.consumer_slot_mask = geometry.pack_mask(self.roles != SMALL)
        self.large_slot_mask = geometry.pack_mask(self.roles == LARGE)
        self.is_slot = np.zeros_like(self.is_protected)
        geometry.fill_boxes(self.is_slot, self.boxes.tolist(), True)
        self.planned_boxes = {*map(tuple, wall_boxes), *map(tuple, layout.townhall_boxes.tolist())}
        for role, _, x, y in self._slots:
            box = x, y, x + ROLE_SIZES[role], y + ROLE_SIZES[role]
            self.planned_boxes |= {box, tuple(get_add_on_box(box))} if role == ADD_ON_HOST else {box}

    def _find_wide_cells(self) -> np.ndarray:
        """Return the cells that the largest units can reach from a townhall."""
        sources = np.zeros_like(self._is_pathable)
        geometry.fill_boxes(
            sources, [expand_box(box, LANE_WIDTH) for box in self._layout.townhall_boxes], True
        )
        origins = geometry.find_fitting_origins(self._is_pathable, LANE_WIDTH, LANE_WIDTH)
        distances = geometry.compute_distance_field(origins, sources & origins, 2 * MAIN_RADIUS)
        cells = distances < geometry.UNREACHABLE
        cells[1:] |= cells[:-1]
        cells[:, 1:] |= cells[:, :-1]
        return cells

    def _find_area(self, base_index: int) -> np.ndarray:
        """Return the cells on a base's level that are nearer to it than to any other base."""
        layout, (x, y) = self._layout, self._layout.bases[base_index]
        radius = EXPANSION_RADIUS if base_index else MAIN_RADIUS
        window = expand_box(get_box(x, y, 1), radius)
        area = np.zeros_like(self.is_protected)
        slice_box(area, layout.townhall_boxes[base_index].tolist())[:] = True
        height_differences = slice_box(layout.heights, window).astype(int) - int(
            layout.heights[int(y), int(x)]
        )
        is_level = slice_box(layout.is_pathable, window) & (
            np.abs(height_differences) <= MAX_HEIGHT_DIFFERENCE
        )
        distances = geometry.compute_distance_field(is_level, slice_box(area, window), radius - 2)
        slice_box(area, window)[:] = distances < geometry.UNREACHABLE
        if base_index:
            rows, columns = area.nonzero()
            distances = geometry.compute_distances(np.column_stack([columns, rows]) + 0.5, layout.bases)
            area[rows, columns] = distances.argmin(1) == base_index
        return area

    def _plan_base(self, base_index: int, race: str) -> None:
        layout = self._layout
        mineral_line = get_mineral_line_center(layout, base_index)
        self._pack_blocks(_create_single_block(MINERAL_DEFENSE), 1, base_index, mineral_line, DEFENSE_RADIUS)
        if base_index < 2:
            role, count = (
                (LARGE_FRONT, 1 + base_index) if race == "Terran" else (SMALL_FRONT, 1 + 2 * base_index)
            )
            front = layout.fronts[base_index]
            self._pack_blocks(_create_single_block(role), count, base_index, front, DEFENSE_RADIUS)
        for block, main_count, expansion_count in _RECIPES[race]:
            count = expansion_count if base_index else main_count
            self._pack_blocks(block, count, base_index, layout.bases[base_index])

    def _pack_blocks(
        self, block: Block, count: int, base_index: int, anchor: np.ndarray, radius: float = math.inf
    ) -> None:
        """Add blocks, nearest to `anchor` first, until the base has `count` slots of the block's role."""
        role = block.slots[0][0]
        count -= sum(slot[:2] == (role, base_index) for slot in self._slots)
        if count <= 0:
            return
        is_free = self.areas[base_index] & self._layout.is_placeable & self._is_pathable & ~self.is_protected
        origins = np.argwhere(geometry.find_fitting_origins(is_free, block.width, block.height))[:, ::-1]
        centers = origins + np.array([block.width, block.height]) / 2
        distances = geometry.compute_distances(centers, anchor[None])[:, 0]
        is_valid = distances < radius
        if role == HATCHERY:
            is_valid &= is_clear_of_resources(self._layout, centers) & (distances > HATCHERY_DISTANCE)
        for left, bottom in origins[is_valid][distances[is_valid].argsort(kind="stable")].tolist():
            box = left, bottom, left + block.width, bottom + block.height
            if not slice_box(is_free, box).all():
                continue
            lanes = self._find_lanes(box, block)
            if not lanes or not geometry.preserves_connectivity(self._is_pathable, box):
                continue
            geometry.fill_boxes(self.is_protected, lanes, True)
            geometry.fill_boxes(self._is_pathable, [box], False)
            geometry.fill_boxes(is_free, [box, *lanes], False)
            self._slots += [(slot_role, base_index, left + x, bottom + y) for slot_role, x, y in block.slots]
            count -= sum(slot[0] == role for slot in block.slots)
            if count <= 0:
                return

    def _find_lanes(self, box: Box, block: Block) -> list[Box]:
        """Return pathable boxes beside `box`, preferring those whose cells are lanes already."""
        left, bottom, right, top = box
        lanes = [
            (left - LANE_WIDTH, bottom, left, top),
            (right, bottom, right + LANE_WIDTH, top),
            (left, bottom - LANE_WIDTH, right, bottom),
            (left, top, right, top + LANE_WIDTH),
        ]
        is_open = [
            np.count_nonzero(slice_box(self._is_pathable, lane)) == (lane[2] - lane[0]) * (lane[3] - lane[1])
            and slice_box(self._is_wide, lane).all()
            for lane in lanes
        ]
        return min(
            (
                [lanes[side] for side in sides]
                for sides in block.lane_sides
                if all(is_open[side] for side in sides)
            ),
            key=lambda boxes: sum(np.count_nonzero(~slice_box(self.is_protected, lane)) for lane in boxes),
            default=[],
        )


@lru_cache(3 * CACHE_SIZE)
def get_slot_plan(layout: BaseLayout, race: str) -> SlotPlan:
    return SlotPlan(layout, race)


def get_mineral_line_center(layout: BaseLayout, base_index: int) -> np.ndarray:
    resources = layout.resources[base_index]
    return resources.mean(0) if len(resources) else layout.bases[base_index]


def is_clear_of_resources(layout: BaseLayout, townhall_positions: np.ndarray) -> np.ndarray:
    distances = geometry.compute_distances(townhall_positions, np.concatenate(layout.resources))
    return (distances >= HATCHERY_RESOURCE_DISTANCE).all(1)
