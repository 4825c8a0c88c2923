"""The simulator as the environments use it: with compiled encoders, and with saving and restoring."""

from functools import cached_property

import numpy as np

from hbot.envs import compilation
from hbot.game.observation import GAME_STEP, UNIT
from hbot.sim.kernels import observation
from hbot.sim.kernels.advance import advance_games
from hbot.sim.simulator import Simulator
from hbot.sim.state import NO_FAILURE


class AgentSimulator(Simulator):
    compile_function = staticmethod(compilation.compile_function)

    @property
    def loops_left(self) -> np.ndarray:
        return self._last_loops - self.game_loops

    def get_economy_view(self) -> tuple[np.ndarray, np.ndarray]:
        """Return every game's statistics and unit table without micro units, which the next step overwrites.

        In a padding row, only `unit_type` is cleared.
        """
        return self.player_stats, self._economy_tables

    def get_units(self, env_indices: np.ndarray, army: bool = True) -> np.ndarray:
        return super().get_units(env_indices) if army else self.get_contiguous_units(env_indices, army)

    def get_contiguous_units(self, env_indices: np.ndarray, army: bool) -> np.ndarray:
        """Keeps any extra padding, because a kernel would be compiled again for a slice."""
        row_count = observation.count_table_rows(self.states, self.data, env_indices, army)
        tables = np.zeros((len(env_indices), max(row_count, 1)), UNIT)
        observation.write_unit_tables(self.states, self.data, env_indices, tables, army)
        return tables

    def advance_into(self, env_indices: np.ndarray, loop_counts: np.ndarray, rewards: np.ndarray) -> None:
        """Like `advance`, into the first rows and columns of `rewards`."""
        env_indices = np.ascontiguousarray(env_indices)
        failed_index = advance_games(self.states, self.data, env_indices, loop_counts, rewards)
        self._has_stale_stats[env_indices] = True
        if failed_index != NO_FAILURE:
            raise self._build_spawn_error(failed_index)

    def step_games(self, actions: np.ndarray) -> np.ndarray:
        """Apply rows of `ACTION`, advance every game by one step, and return the rewards [1, B]."""
        if len(actions):
            self.apply_actions(actions)
        rewards = np.empty((1, len(self.states)))
        self.advance_into(self.all_env_indices, self._step_loop_counts, rewards)
        return rewards

    @cached_property
    def _step_loop_counts(self) -> np.ndarray:
        return np.full(len(self.states), GAME_STEP)

    def save_games(self) -> list[bytes]:
        return [self.get_game_bytes(env_index).tobytes() for env_index in range(len(self.states))]

    def restore_games(self, games: list[bytes]) -> None:
        for env_index, game in enumerate(games):
            self.set_game_bytes(env_index, np.frombuffer(game, np.uint8))
