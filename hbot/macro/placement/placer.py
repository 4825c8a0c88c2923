"""Selects positions in one game."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from hbot.game import rules, unit_types
from hbot.game.player_view import PlayerView
from hbot.game.tables import flags
from hbot.game.tables.records import NEUTRAL
from hbot.macro.placement import geometry, point_targets, slots
from hbot.macro.placement.footprints import get_boxes, get_type_columns, select_structures
from hbot.macro.placement.geometry import Box, compute_distances, find_overlaps, pack_mask, slice_box
from hbot.macro.placement.layout import BaseLayout
from hbot.macro.placement.occupancy import Occupancy
from hbot.macro.placement.slot_masks import BASE_RADIUS, compute_masks
from hbot.macro.placement.structure_search import StructureSearch

MAX_POSITIONS = 4


class Placer:
    """Each `list_` method returns at most `MAX_POSITIONS` positions [K, 2], the best first."""

    def __init__(self, layout: BaseLayout, race: str) -> None:
        self.layout, self._race, self._plan = layout, race, slots.get_slot_plan(layout, race)
        self._exclusions: list[tuple[Box, float]] = []  # Each with the game loop at which it expires.
        self._enemy_bases = 0  # A bit mask.

    def reserve_area(self, center: Sequence[float], size: float) -> None:
        self._exclusions.append((geometry.get_area_box(center, size), math.inf))

    def block_position(self, x: float, y: float, until_loop: int, unit_type: int = 0) -> None:
        """Exclude one cell, or the footprint and the add-on slot of a `unit_type` to be built there."""
        columns = get_type_columns()
        box = geometry.get_box(x, y, max(int(columns.sizes[unit_type, 0]), 1))
        self._exclusions.append((box, until_loop))
        if columns.has_add_on[unit_type]:
            self._exclusions.append((geometry.get_add_on_box(box), until_loop))

    def list_positions(
        self, view: PlayerView, row: int, unit_type: int, use_wall: bool = False
    ) -> np.ndarray:
        """With `use_wall`, a free wall position for `unit_type` is the only result, if there is one."""
        occupancy = self._read_occupancy(view, row)
        search = StructureSearch(
            self.layout,
            self._race,
            unit_type,
            occupancy,
            self._get_exclusions(view, row),
            view.read_creep(row),
        )
        if use_wall and len(positions := _take_positions(search.iterate_wall_positions(), 1)):
            return positions
        other_bases = ~search.own_bases & ~self._enemy_bases
        for source in (
            search.iterate_repowering_positions(),
            search.iterate_slots(search.own_bases | (other_bases if search.needs_more_space() else 0)),
            search.iterate_unplanned_positions(),
            search.iterate_slots(other_bases),
        ):
            if len(positions := _take_positions(source)):
                break
        return positions

    def list_expansions(self, view: PlayerView, row: int) -> np.ndarray:
        layout, occupancy = self.layout, self._read_occupancy(view, row)
        if self._enemy_bases:
            self._enemy_bases &= ~pack_mask(geometry.sample_grid(view.read_visibility(row), layout.bases))
            self._record_enemy_bases(occupancy)
        neutral = select_structures(view.read_units(NEUTRAL, row))
        positions = geometry.get_positions(neutral)
        fields = positions[get_type_columns().flags[neutral["unit_type"]] & flags.MINERAL_FIELD != 0]
        boxes = [occupancy.boxes, self._get_exclusions(view, row), get_boxes(neutral["unit_type"], positions)]
        is_free = ~find_overlaps(layout.townhall_boxes, np.concatenate(boxes))
        distances = compute_distances(layout.bases, fields)
        is_free &= (distances < BASE_RADIUS).any(1)
        # Some maps block a base with a small mineral field.
        base_indices, field_indices = (distances < BASE_RADIUS).nonzero()
        dx, dy = (fields[field_indices] - layout.bases[base_indices]).T
        is_free[base_indices[rules.is_too_close_to_resource(unit_types.MINERAL_FIELD, dx, dy)]] = False
        has_creep = None if self._race == "Zerg" else view.read_creep(row)
        return _take_positions(
            layout.bases[index]
            for index in is_free.nonzero()[0].tolist()
            if not self._enemy_bases >> index & 1
            if has_creep is None or not slice_box(has_creep, layout.townhall_boxes[index].tolist()).any()
        )

    def list_warp_positions(self, view: PlayerView, row: int) -> np.ndarray:
        points = point_targets.rank_warp_positions(self.layout, self._read_occupancy(view, row))
        return self._select_points(view, row, points)

    def list_tumor_positions(
        self, view: PlayerView, row: int, x: float, y: float, max_distance: float
    ) -> np.ndarray:
        layout, occupancy = self.layout, self._read_occupancy(view, row)
        is_allowed = layout.is_placeable & ~self._plan.is_slot & view.read_visibility(row)
        geometry.fill_boxes(is_allowed, layout.townhall_boxes.tolist(), False)
        points = point_targets.rank_tumor_positions(
            layout, occupancy, is_allowed, view.read_creep(row), (x, y), max_distance
        )
        return self._select_points(view, row, points)

    def is_add_on_free(self, view: PlayerView, row: int, x: float, y: float) -> bool:
        """Whether the structure at (x, y) has room for an add-on."""
        box = geometry.get_add_on_box(geometry.get_box(x, y, 3))
        boxes = np.concatenate([self._read_occupancy(view, row).footprints, self._get_exclusions(view, row)])
        return bool(
            np.count_nonzero(slice_box(self.layout.is_placeable, box)) == 4
            and not find_overlaps(np.array([box]), boxes)[0]
            and not slice_box(view.read_creep(row), box).any()
        )

    def _read_occupancy(self, view: PlayerView, row: int) -> Occupancy:
        occupancy = Occupancy(self.layout, view, row)
        self._record_enemy_bases(occupancy)
        return occupancy

    def _get_exclusions(self, view: PlayerView, row: int) -> np.ndarray:
        """Return the boxes of the reserved areas and the blocked positions."""
        if self._exclusions:
            game_loop = int(view.players["game_loop"][row])
            self._exclusions = [(box, expiry) for box, expiry in self._exclusions if expiry > game_loop]
        return np.array([box for box, _ in self._exclusions], np.int16).reshape(-1, 4)

    def _record_enemy_bases(self, occupancy: Occupancy) -> None:
        for structure in occupancy.enemy:
            self._enemy_bases |= compute_masks(self.layout, self._race, structure).nearby_bases

    def _select_points(self, view: PlayerView, row: int, points: np.ndarray) -> np.ndarray:
        points = points[~find_overlaps(point_targets.get_cell_boxes(points), self._get_exclusions(view, row))]
        return _take_positions(dict.fromkeys(map(tuple, points[: 4 * MAX_POSITIONS].tolist())))


def _take_positions(
    positions: Iterable[Sequence[float] | np.ndarray], count: int = MAX_POSITIONS
) -> np.ndarray:
    return np.array(list(islice(positions, count)), float).reshape(-1, 2)
