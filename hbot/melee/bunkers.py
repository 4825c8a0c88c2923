"""Marines enter the bunkers near the army's position while it holds or defends, and leave them to attack."""

import numpy as np

from hbot.melee import unit_properties as properties
from hbot.melee.orders import Orders
from hbot.melee.tactical_state import TacticalState
from hbot.melee.unit_properties import TABLES

SMART, UNLOAD = (TABLES.abilities[name]["api_id"] for name in ("SMART", "UNLOADALL_BUNKER"))
CAPACITY, LOAD_RADIUS, THREAT_RADIUS = 4, 14.0, 12.0
_IS_BUNKER, _IS_MARINE = properties.select_types("Bunker"), properties.select_types("Marine")


def assign_bunker_orders(state: TacticalState, is_attacking: np.ndarray, orders: Orders) -> None:
    """Replaces the orders of the marines that it loads. `is_attacking` has one entry for each game."""
    is_marine, is_assigned = _IS_MARINE[state.types], np.zeros(len(state.types), bool)
    for bunker in np.flatnonzero(_IS_BUNKER[state.types] & state.is_free).tolist():
        row, position, tag = state.rows[bunker], state.positions[bunker], state.units["tag"][bunker]
        start, stop = state.rows.searchsorted((row, row + 1))
        marines = start + np.flatnonzero(is_marine[start:stop] & ~is_assigned[start:stop])
        distances, is_free = abs(state.positions[marines] - position), state.is_free[marines]
        passenger_count = np.count_nonzero(~is_free & (distances < 1))
        is_threatened = abs(state.threat_points[row] - position) < THREAT_RADIUS
        if is_threatened or (not is_attacking[row] and abs(state.rally_points[row] - position) < LOAD_RADIUS):
            is_near = is_free & (distances < LOAD_RADIUS)
            boarders = marines[is_near][distances[is_near].argsort()[: max(CAPACITY - passenger_count, 0)]]
            is_assigned[boarders] = True
            orders.assign(
                boarders, np.where(state.units["order_target"][boarders] == tag, 0, SMART), targets=tag
            )
        elif passenger_count:
            orders.assign(np.array([bunker]), UNLOAD)
