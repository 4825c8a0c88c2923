"""The protocol's debug commands that change units."""

import numpy as np
from s2clientprotocol.debug_pb2 import DebugSetUnitValue

from hbot.game.tables import records
from hbot.sim.jit import kernel
from hbot.sim.scheduling import enable_ticking
from hbot.sim.state import NO_UNIT
from hbot.sim.systems import spawning, unit_stats

Array = np.ndarray

ENERGY, LIFE = DebugSetUnitValue.Energy, DebugSetUnitValue.Life


@kernel
def create_unit(games: Array, map_data: Array, unit_type: int, owner: int, x: float, y: float) -> bool:
    """Return whether there was room for it. A mobile unit moves to the nearest free position."""
    game = games[0]
    data = map_data[game.data_index]
    if data.unit_types[unit_type].stats[records.SPEED]:
        x, y = spawning.find_free_position(game, data, unit_type, x, y)
    slot = spawning.spawn_unit(game, data, unit_type, owner, x, y, 1.0)
    game.failed_spawn_type = records.NONE  # The caller reports the failure, and the game continues.
    return slot != NO_UNIT


@kernel
def set_unit_value(games: Array, map_data: Array, slot: int, vital: int, value: float) -> None:
    """Set a `DebugSetUnitValue.UnitValue`, up to its maximum. At 0 life the unit dies in the next loop."""
    game = games[0]
    unit, type_data = game.units[slot], map_data[game.data_index].unit_types[game.unit_types[slot]]
    fraction = unit_stats.get_health_fraction(game, unit)
    enable_ticking(game)
    if vital == ENERGY:
        unit.energy = min(value, type_data.max_energy)
    elif vital != LIFE:
        unit.shield_damage = max(type_data.max_shields * fraction - value, 0.0)
    elif value > 0:
        unit.damage_taken = max(unit.stats[records.MAX_HEALTH] * fraction - value, 0.0)
    else:
        unit_stats.kill_unit(game, slot)
