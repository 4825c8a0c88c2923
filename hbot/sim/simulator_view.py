"""A `PlayerView` of simulated games."""

import numpy as np

from hbot.game.player_view import PLAYER, VIEW_UNIT, PlayerView, TerrainView
from hbot.game.rules import PATHABLE
from hbot.game.tables.records import ENEMY, NEUTRAL, OWN
from hbot.sim.kernels import unit_tables
from hbot.sim.map_data import CREEP
from hbot.sim.simulator import Simulator
from hbot.sim.state import NEUTRAL_PLAYER


class SimulatorView(PlayerView):
    """It reads on demand, so it is valid only until one of its games gets an action or advances."""

    def __init__(self, simulator: Simulator, env_indices: np.ndarray, player: int = 1) -> None:
        self._simulator, self._env_indices, self._player = simulator, env_indices, player
        self.players = np.zeros(len(env_indices), PLAYER)
        unit_tables.write_players(simulator.states, env_indices, player, self.players)

    def read_units(self, alliance: int, row: int | None = None) -> np.ndarray:
        states, player = self._simulator.states, self._player
        env_indices = self._env_indices if row is None else self._env_indices[row : row + 1]
        owner = {OWN: player, ENEMY: 3 - player, NEUTRAL: NEUTRAL_PLAYER}[alliance]
        table = np.empty(states["slot_limit"][env_indices].sum() + 1, VIEW_UNIT)  # Most rows stay untouched.
        table[-1:].view(np.uint8)[:] = 0
        table = table[
            : unit_tables.write_units(states, self._simulator.data, env_indices, player, owner, table)
        ]
        if row:
            table["row"] = row
        return table

    def read_terrain(self, row: int) -> TerrainView:
        """Call it at game loop 0, when no structure has been built."""
        game_map = self._simulator.get_map(self._env_indices[row])
        start_location = game_map.player_start_locations[self._player - 1]
        assert start_location is not None
        return TerrainView(
            self._get_cells(row) & PATHABLE != 0,
            game_map.terrain.placement_grid,
            game_map.terrain.heights,
            start_location,
            tuple(game_map.get_enemy_start_locations(self._player)),
        )

    def read_creep(self, row: int) -> np.ndarray:
        return (self._get_cells(row) & CREEP != 0) & self.read_visibility(row)

    def read_visibility(self, row: int) -> np.ndarray:
        game = self._simulator.states[self._env_indices[row]]
        if not game["has_fog"]:
            return np.ones((game["height"], game["width"]), bool)
        words = game["visible_cells"][self._player - 1, : game["height"]]
        return np.unpackbits(words.view(np.uint8), axis=1, count=game["width"], bitorder="little").view(bool)

    def _get_cells(self, row: int) -> np.ndarray:
        game = self._simulator.states[self._env_indices[row]]
        return game["cells"][: game["height"] * game["width"]].reshape(game["height"], game["width"])
