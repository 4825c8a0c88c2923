"""Applying actions."""

import numpy as np

from hbot.sim.jit import kernel
from hbot.sim.systems import commands


@kernel
def apply_actions(
    games: np.ndarray, maps: np.ndarray, player: int, actions: np.ndarray, results: np.ndarray
) -> None:
    for index in range(len(actions)):
        game = games[actions[index].env_index]
        results[index] = commands.apply_action(game, maps[game.data_index], player, actions[index])
