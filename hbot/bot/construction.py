"""Rule-based construction for scripted options. It sends no queries to the game, so it is synchronous."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from sc2.bot_ai import BotAI
from sc2.ids.unit_typeid import UnitTypeId
from sc2.position import Point2
from sc2.unit import Unit
from sc2.units import Units

from hbot.bot.observation_adapter import (
    get_main_base_position,
    get_mineral_fields,
    get_placeable_grid,
    is_ladder_map,
)
from hbot.bot.playable_area import get_pathable_grid
from hbot.game import unit_types
from hbot.game.player_stats import MAIN_BASE_RADIUS
from hbot.game.rules import EXPANSION_CLEARANCE, MINERAL_CLEARANCE, get_footprint_slices

REACH = 18  # Maximum offset of a placement from the main base along each axis, in cells.
_HEIGHT_TOLERANCE = 8  # Cells whose heights differ by less are on one terrain level.


def construct(bot: BotAI, building: UnitTypeId) -> bool:
    """Resume an abandoned structure of this type, or else start one. Return whether an order was issued."""
    if not (workers := free_workers(bot)):
        return False
    abandoned: Units = bot.structures_without_construction_SCVs.of_type(building)
    if abandoned:
        return bool(choose_builder(workers, abandoned[0].position).smart(abandoned[0]))
    position = next(sites(bot, building), None)
    return position is not None and bool(choose_builder(workers, position).build(building, position))


def free_workers(bot: BotAI) -> Units:
    """Return the workers that are idle or harvesting minerals."""
    refinery_tags = bot.gas_buildings.tags
    return bot.workers.filter(
        lambda worker: (
            worker.is_idle
            or (
                worker.is_collecting
                and not worker.is_carrying_vespene
                and not any(order.target in refinery_tags for order in worker.orders)
            )
        )
    )


def unclaimed_patches(bot: BotAI) -> Units:
    """Return the mineral fields that have no townhall within `MAIN_BASE_RADIUS`."""
    townhalls = bot.townhalls
    return get_mineral_fields(bot).filter(
        lambda field: not townhalls.closer_than(MAIN_BASE_RADIUS, field.position)
    )


def choose_builder(workers: Units, site: Point2) -> Unit:
    """Return the worker nearest to `site`, counting 4 cells less if idle and 2 more if it has cargo."""
    return min(
        workers,
        key=lambda worker: worker.distance_to(site) - 4 * worker.is_idle + 2 * worker.is_carrying_resource,
    )


def sites(bot: BotAI, building: UnitTypeId) -> Iterator[Point2]:
    """Yield placements on the main base's level, nearest first, that obstruct no harvesting and no path."""
    size, main_base = int(unit_types.WIDTH[building.value]), Point2(get_main_base_position(bot))
    pathable = get_pathable_grid(bot)
    for placeholder in bot.placeholders:
        pathable[_get_footprint(placeholder)] = False
    heights = bot.game_info.terrain_height.data_numpy.astype(int)
    is_same_level = abs(heights - heights[int(main_base.y), int(main_base.x)]) < _HEIGHT_TOLERANCE
    placeable = pathable & is_same_level & get_placeable_grid(bot)
    for structure in bot.structures:
        placeable[_get_footprint(structure)] = False
    expansion_tags = unclaimed_patches(bot).tags
    clearances = {
        field.position: EXPANSION_CLEARANCE if field.tag in expansion_tags else MINERAL_CLEARANCE
        for field in get_mineral_fields(bot).closer_than(MAIN_BASE_RADIUS + REACH, main_base)
    }
    needs_add_on_room = building == UnitTypeId.BARRACKS and is_ladder_map(bot)
    for dx, dy in _get_offsets_by_distance():
        left, bottom = int(main_base.x) + dx - size // 2, int(main_base.y) + dy - size // 2
        if min(left, bottom) < 1 or placeable[bottom : bottom + size, left : left + size].sum() < size * size:
            continue
        if needs_add_on_room and placeable[bottom : bottom + 2, left + size : left + size + 2].sum() < 4:
            continue
        center = Point2((left + size / 2, bottom + size / 2))
        neighborhood = pathable[bottom - 1 : bottom + size + 1, left - 1 : left + size + 1]
        has_clearance = all(center.distance_to(field) > clearance for field, clearance in clearances.items())
        if has_clearance and _is_border_connected(neighborhood):
            yield center


def _is_border_connected(pathable: np.ndarray) -> bool:
    """If the pathable cells around a footprint form one contiguous run, the footprint blocks no path."""
    border = np.concatenate([pathable[0, :-1], pathable[:-1, -1], pathable[-1, :0:-1], pathable[:0:-1, 0]])
    return bool(border.any() and (border & ~np.roll(border, 1)).sum() <= 1)


def _get_footprint(structure: Unit) -> tuple[slice, slice]:
    size = int(structure.radius * 2)
    return get_footprint_slices(structure.position.x, structure.position.y, size, size)


@cache
def _get_offsets_by_distance() -> list[tuple[int, int]]:
    axis = range(-REACH, REACH + 1)
    return sorted(((x, y) for x in axis for y in axis), key=lambda offset: offset[0] ** 2 + offset[1] ** 2)
