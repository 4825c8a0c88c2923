"""The protocol's queries: available abilities, placement and pathing."""

import numpy as np

from hbot.game.rules import PATHABLE
from hbot.game.tables import flags, records
from hbot.sim import action_results
from hbot.sim.jit import jitable, kernel
from hbot.sim.map_data import MapData
from hbot.sim.primitives import find_nearest_unit, get_distance
from hbot.sim.state import NO_UNIT, SCRATCH_SLOT, GameState
from hbot.sim.systems import casting, grid, path_following, pathfinding, placement, requirements

Array = np.ndarray

PLACEMENT_QUERY = np.dtype(
    [*records.define_fields(np.int64, "ability result"), *records.define_fields(np.float64, "x y")]
)


@kernel
def list_abilities(games: Array, map_data: Array, slots: Array, check_cost: bool, abilities: Array) -> None:
    """Write the dense ids that each unit could use now in the real game to its row of `abilities`."""
    game = games[0]
    data = map_data[game.data_index]
    for row in range(len(slots)):
        type_data = data.unit_types[game.unit_types[slots[row]]]
        for index in range(type_data.ability_count):
            result = requirements.check_ability(
                game, data, slots[row], type_data.abilities[index], check_cost
            )
            if result == action_results.SUCCESS or result == action_results.UNSUPPORTED:
                abilities[row, index] = type_data.abilities[index]


@kernel
def check_placements(games: Array, map_data: Array, owner: int, check_cost: bool, queries: Array) -> None:
    """Set the `result` of each `PLACEMENT_QUERY`."""
    game = games[0]
    data, player = map_data[game.data_index], game.players[owner]
    for index in range(len(queries)):
        query = queries[index]
        ability = data.abilities[query.ability]
        if not query.ability:
            query.result = action_results.NOT_SUPPORTED
        elif check_cost and not casting.is_unlocked(player, ability):
            query.result = action_results.NOT_UNLOCKED
        elif check_cost and player.minerals < ability.minerals:
            query.result = action_results.NOT_ENOUGH_MINERALS
        elif check_cost and player.vespene < ability.vespene:
            query.result = action_results.NOT_ENOUGH_VESPENE
        elif not (0 <= query.x < game.width and 0 <= query.y < game.height):
            query.result = action_results.INVALID_PLACEMENT
        elif ability.category == records.WARP_IN:
            query.result = placement.check_warp_in(game, data, owner, query.x, query.y)
        elif ability.category == records.BUILD_ADD_ON:
            query.result = check_add_on(game, data, owner, ability.product, query.x, query.y)
        else:
            unit_type = ability.product or data.effects[ability.effect].unit_type
            query.result = check_footprint(game, data, owner, unit_type, query.x, query.y)


@jitable
def check_footprint(game: GameState, data: MapData, owner: int, unit_type: int, x: float, y: float) -> int:
    """The caller has replaced the fogged structures in the grid by the player's snapshots."""
    result = placement.check_cells(game, data, owner, unit_type, x, y, True)
    if result == action_results.SUCCESS and placement.is_blocked_by_enemy(
        game, data, owner, unit_type, x, y, True
    ):
        return action_results.INVALID_PLACEMENT
    return result


@jitable
def check_add_on(game: GameState, data: MapData, owner: int, add_on_type: int, x: float, y: float) -> int:
    """(x, y) is the host's position. Unless a structure of `owner` is there, the host must fit too."""
    host_type = records.NONE
    for unit_type in range(records.MAX_UNIT_TYPES):
        type_data = data.unit_types[unit_type]
        if type_data.width and (
            type_data.tech_lab_type == add_on_type or type_data.reactor_type == add_on_type
        ):
            host_type = unit_type
    x, y = grid.snap_position(data, host_type, x, y)
    host = find_nearest_unit(game, flags.STRUCTURE, owner, x, y, 0.1)
    if host == NO_UNIT or not data.unit_types[game.unit_types[host]].tech_lab_type:
        result = check_footprint(game, data, owner, host_type, x, y)
        if result != action_results.SUCCESS:
            return result
    x, y = x + placement.ADD_ON_OFFSET_X, y + placement.ADD_ON_OFFSET_Y
    return check_footprint(game, data, owner, add_on_type, x, y)


@kernel
def measure_path(
    games: Array, map_data: Array, slot: int, x: float, y: float, to_x: float, to_y: float
) -> float:
    """Return the length of the path from the unit in `slot`, or else from (x, y), or 0 if there is none.

    An endpoint under a structure moves to the structure's edge.
    """
    game, length, mask = games[0], 0.0, PATHABLE
    data, probe = map_data[game.data_index], game.units[SCRATCH_SLOT]
    if slot != NO_UNIT:
        x, y = path_following.get_position(game, data, slot)
        if game.flags[slot] & flags.FLYING:
            return get_distance(x, y, to_x, to_y)
        mask = grid.get_pathing_mask(game.flags[slot])
    if not grid.is_pathable(game, x, y):
        x, y = grid.find_adjacent_cell(game, grid.get_cell_box(x, y), to_x, to_y)
    if not grid.is_pathable(game, to_x, to_y):
        if not placement.has_terrain(game, to_x, to_y):
            return 0.0
        to_x, to_y = grid.find_adjacent_cell(game, grid.get_cell_box(to_x, to_y), x, y)
    probe.x, probe.y, probe.path_status = x, y, pathfinding.TRUNCATED
    while probe.path_status == pathfinding.TRUNCATED:
        if not pathfinding.try_direct_path(game, mask, probe, to_x, to_y, 0.0):
            pathfinding.find_path(game, data, mask, probe, records.NONE, (to_x, to_y))
        length += probe.path_length
        probe.x, probe.y = probe.path[probe.waypoint_count - 1, 0], probe.path[probe.waypoint_count - 1, 1]
    return length if probe.path_status == pathfinding.COMPLETE else 0.0
