"""The event queue, and the switch that makes a game tick."""

import numpy as np

from hbot.sim.jit import jitable
from hbot.sim.state import GameState


@jitable
def schedule_event(game: GameState, slot: int, state: int, time: float) -> None:
    """Set a `state` that ends at `time`. Events with equal times are processed first in, first out."""
    set_untimed_state(game, slot, state)
    index = game.event_count
    while index > 0 and game.event_times[index - 1] <= time:
        game.event_times[index] = game.event_times[index - 1]
        game.event_slots[index] = game.event_slots[index - 1]
        index -= 1
    game.event_times[index], game.event_slots[index] = time, slot
    game.event_count += 1
    game.units[slot].is_scheduled = 1


@jitable
def set_untimed_state(game: GameState, slot: int, state: int) -> None:
    """Set a `state` with no end time, and remove the unit's pending event."""
    unit = game.units[slot]
    unit.state, unit.state_start_time = state, game.now
    if unit.is_scheduled:
        unit.is_scheduled = 0
        game.event_count -= 1
        index = game.event_count
        while game.event_slots[index] != slot:
            index -= 1
        while index < game.event_count:
            game.event_times[index] = game.event_times[index + 1]
            game.event_slots[index] = game.event_slots[index + 1]
            index += 1


@jitable
def enable_ticking(game: GameState) -> None:
    """An economy alone runs on events. Anything else makes the game tick from then on."""
    if not game.needs_tick:
        game.needs_tick = 1
        game.next_tick = game.next_update = np.floor(game.now) + 1
