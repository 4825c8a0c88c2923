"""The sources of positions for one structure at one game loop. Each yields the best position first."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from hbot.game.tables import flags
from hbot.game.tables.loader import load_tables
from hbot.macro.placement import geometry, ranking, slots
from hbot.macro.placement.footprints import get_type_columns
from hbot.macro.placement.geometry import (
    LANE_WIDTH,
    Box,
    Point,
    find_overlaps,
    pack_mask,
    slice_box,
)
from hbot.macro.placement.layout import BaseLayout
from hbot.macro.placement.occupancy import Occupancy, compute_power_matrix
from hbot.macro.placement.slot_masks import compute_masks

POWERED_SLOT_GAIN = 6  # In cells of distance, for each free slot that only the new pylon powers.
ANY_POWERED_SLOT_GAIN = 60
MIN_FREE_SLOT_COUNT = 4
POWER_FIELD_SIZE = 13
MAX_CONNECTIVITY_FAILURES, MAX_SEARCHED_BASES = 30, 4  # These bound the time of one search.


class StructureSearch:
    def __init__(
        self,
        layout: BaseLayout,
        race: str,
        unit_type: int,
        occupancy: Occupancy,
        exclusions: np.ndarray,
        has_creep: np.ndarray,
    ) -> None:
        columns = get_type_columns()
        self._layout, self._race, self._plan = layout, race, slots.get_slot_plan(layout, race)
        self._unit_type, self._occupancy, self._has_creep = unit_type, occupancy, has_creep
        self._flags, self._size = int(columns.flags[unit_type]), int(columns.sizes[unit_type, 0])
        self._width = self._size + 2 * int(columns.has_add_on[unit_type])
        self._is_pylon = columns.power_radii[unit_type] > 0
        self._exclusions, self._candidates = exclusions, ranking.get_candidates(layout, race, unit_type)
        masks = [compute_masks(layout, race, structure) for structure in occupancy.own + occupancy.enemy]
        self._blocked_slots = pack_mask(find_overlaps(self._plan.boxes, exclusions)) if len(exclusions) else 0
        for mask in masks:
            self._blocked_slots |= mask.blocked_slots
        self._has_unplanned = any(mask.is_unplanned for mask in masks)
        self.own_bases = self._future_power = 0  # Both include what is not completed or not started.
        for mask in masks[: len(occupancy.own)]:
            self.own_bases |= mask.occupied_bases
            self._future_power |= mask.powered_slots

    def needs_more_space(self) -> bool:
        """Whether this is a pylon, few powered slots are free, and it can power no more in an own base."""
        if not self._is_pylon:
            return False
        free_slots = self._plan.large_slot_mask & ~self._blocked_slots
        return (free_slots & self._future_power).bit_count() < MIN_FREE_SLOT_COUNT and not any(
            self._get_powered_slots(candidate) & free_slots & ~self._future_power
            for candidate in self._candidates
            if self.own_bases >> candidate.base_index & 1 and not candidate.bit & self._blocked_slots
        )

    def iterate_wall_positions(self) -> Iterator[Point]:
        """Any 3x3 structure suits a 3x3 position. A 2x2 position needs its depot or its pylon."""
        for name, box in self._plan.wall:
            is_named = name == load_tables().unit_type_names[self._unit_type]
            if is_named or box[2] - box[0] == self._size == 3:
                position = box[0] + self._size / 2, box[1] + self._size / 2
                is_free = not find_overlaps(np.array([box]), self._obstacles)[0]
                if is_free and self._check_creep(box) and self._check_power(np.array([position]))[0]:
                    yield position

    def iterate_repowering_positions(self) -> Iterator[Point]:
        """Yield pylon positions that power the most structures which no pylon powers or will power."""
        if not self._is_pylon:
            return
        structures = self._occupancy.own_structures
        needs_power = get_type_columns().flags.take(structures["unit_type"]) & flags.NEEDS_POWER != 0
        structures = structures.compress(needs_power & (structures["is_powered"] == 0))
        if not len(structures):
            return
        pylons = [structure[1:] for structure in self._occupancy.own if structure[0] == self._unit_type]
        unpowered = geometry.get_positions(structures)
        unpowered = unpowered[
            ~compute_power_matrix(self._layout, unpowered, np.reshape(pylons, (-1, 2))).any(1)
        ]
        if not len(unpowered):
            return
        positions = np.reshape([candidate.position for candidate in self._candidates], (-1, 2))
        counts = compute_power_matrix(self._layout, unpowered, positions).sum(0)
        indices = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        if slot_positions := list(self._filter_slots([self._candidates[index] for index in indices])):
            yield from slot_positions
            return
        area = np.zeros_like(self._has_creep)
        slice_box(area, geometry.get_box(unpowered[0, 0], unpowered[0, 1], POWER_FIELD_SIZE))[:] = True
        for position in self._search_area(area, unpowered[0]):
            if compute_power_matrix(self._layout, unpowered, np.array([position])).any():
                yield position

    def iterate_slots(self, base_mask: int) -> Iterator[Point]:
        candidates: Iterable[ranking.Candidate] = (
            candidate for candidate in self._candidates if base_mask >> candidate.base_index & 1
        )
        if self._is_pylon:
            needed_slots = self._plan.consumer_slot_mask & ~self._blocked_slots & ~self._future_power

            def compute_cost(candidate: ranking.Candidate) -> float:
                gain = (self._get_powered_slots(candidate) & needed_slots).bit_count()
                return candidate.cost - POWERED_SLOT_GAIN * gain - ANY_POWERED_SLOT_GAIN * (gain > 0)

            free_candidates = (
                candidate for candidate in candidates if not candidate.bit & self._blocked_slots
            )
            candidates = sorted(free_candidates, key=compute_cost)
        yield from self._filter_slots(candidates)

    def iterate_unplanned_positions(self) -> Iterator[Point]:
        """For a size that has no slots, and for own bases whose slots are taken, obstructed or unpowered."""
        anchors, costs = ranking.get_anchors(self._layout, self._unit_type)
        indices = [index for index in costs.argsort(kind="stable").tolist() if self.own_bases >> index & 1]
        for index in indices[:MAX_SEARCHED_BASES]:
            yield from self._search_area(self._plan.areas[index], anchors[index])

    @cached_property
    def _obstacles(self) -> np.ndarray:
        return np.concatenate([self._occupancy.boxes, self._exclusions])

    def _get_powered_slots(self, candidate: ranking.Candidate) -> int:
        return compute_masks(self._layout, self._race, (self._unit_type, *candidate.position)).powered_slots

    def _filter_slots(self, candidates: Iterable[ranking.Candidate]) -> Iterator[Point]:
        """The plan guarantees connectivity only if no unplanned structure obstructs a lane."""
        valid_slots, failure_count = ~self._blocked_slots, 0
        if self._flags & flags.NEEDS_POWER:
            powered_slots = 0
            for pylon in self._occupancy.list_completed_pylons():
                powered_slots |= compute_masks(self._layout, self._race, pylon).powered_slots
            valid_slots &= powered_slots
        for candidate in candidates:
            if not candidate.bit & valid_slots or not self._check_creep(candidate.box):
                continue
            if not self._has_unplanned or self._preserves_connectivity(candidate.box):
                yield candidate.position
            elif (failure_count := failure_count + 1) == MAX_CONNECTIVITY_FAILURES:
                return

    def _preserves_connectivity(self, box: Box) -> bool:
        is_pathable = self._occupancy.is_pathable
        host_box = box[0], box[1], box[0] + self._size, box[3]
        return all(geometry.preserves_connectivity(is_pathable, part) for part in {tuple(box), host_box})

    def _search_area(self, area: np.ndarray, anchor: np.ndarray) -> Iterator[Point]:
        """Yield positions that a lane surrounds, which therefore enclose nothing and cover no exit."""
        is_free = area & self._layout.is_placeable & ~self._plan.is_protected
        if self._flags & flags.NEEDS_CREEP:
            is_free &= self._has_creep
        elif not self._flags & flags.TOLERATES_CREEP:
            is_free &= ~self._has_creep
        geometry.fill_boxes(is_free, self._obstacles.tolist(), False)
        margins = 2 * LANE_WIDTH
        has_lane = geometry.find_fitting_origins(
            self._occupancy.is_pathable, self._width + margins, self._size + margins
        )
        fits = geometry.find_fitting_origins(is_free, self._width, self._size)[LANE_WIDTH:, LANE_WIDTH:]
        origins = np.argwhere(fits & has_lane[:-LANE_WIDTH, :-LANE_WIDTH])[:, ::-1] + LANE_WIDTH
        positions = origins + self._size / 2
        positions = positions[self._check_power(positions)]
        if self._flags & flags.TOWNHALL:
            positions = positions[slots.is_clear_of_resources(self._layout, positions)]
        distances = geometry.compute_distances(positions, anchor[None])[:, 0]
        yield from map(tuple, positions[distances.argsort(kind="stable")])

    def _check_creep(self, box: Box) -> bool:
        cells = slice_box(self._has_creep, box)
        if self._flags & flags.NEEDS_CREEP:
            return np.count_nonzero(cells) == cells.size
        return bool(self._flags & flags.TOLERATES_CREEP) or not np.count_nonzero(cells)

    def _check_power(self, positions: np.ndarray) -> np.ndarray:
        if self._flags & flags.NEEDS_POWER:
            pylons = np.reshape([pylon[1:] for pylon in self._occupancy.list_completed_pylons()], (-1, 2))
            return compute_power_matrix(self._layout, positions, pylons).any(1)
        return np.ones(len(positions), bool)
