"""A unit's orders as an observation shows them."""

from hbot.game.tables import flags, records
from hbot.sim.jit import jitable
from hbot.sim.map_data import MapData
from hbot.sim.state import NO_UNIT, GameState
from hbot.sim.systems import path_following, unit_stats


@jitable
def get_displayed_order(
    game: GameState, data: MapData, slot: int, index: int
) -> tuple[int, int, float, float, float]:
    """Return (ability, target slot or `NO_UNIT`, x, y, progress from 0 to 1)."""
    unit = game.units[slot]
    order = unit.orders[index]
    ability_id, target, x, y, progress = order.ability, order.target, order.x, order.y, 0.0
    ability = data.abilities[ability_id]
    if index == 0 and unit.is_returning:
        ability_id, target = data.unit_types[game.unit_types[slot]].return_ability, unit.townhall_slot
    elif ability.category == records.BUILD_ADD_ON and target != NO_UNIT:
        target, progress = NO_UNIT, unit_stats.get_build_progress(game, game.units[target])
    elif ability.category == records.BUILD:
        if not data.unit_types[ability.product].flags & flags.GAS_STRUCTURE:
            target = NO_UNIT  # A builder's order keeps showing the position.
    elif order.is_started and ability.duration:
        progress = order.progress + (game.now - unit.production_time) * unit.production_rate
        progress = min(max(progress / ability.duration, 0.0), 1.0)
    if target != NO_UNIT:
        x, y = path_following.get_position(game, data, target)
    return ability_id, target, x, y, progress
