"""A batch of simulated games, which is also their `Observation`."""

import mmap
import sys
from collections import Counter
from collections.abc import Sequence

import numpy as np

from hbot.errors import HbotError
from hbot.game import ability_types
from hbot.game.maps import Map
from hbot.game.observation import CROP_SIZE, GAME_STEP, UNIT
from hbot.game.player_stats import PLAYER_STATS
from hbot.game.spawns import MAX_UNITS
from hbot.game.tables import flags
from hbot.sim import action_results
from hbot.sim.kernels import observation
from hbot.sim.kernels.actions import apply_actions
from hbot.sim.kernels.advance import advance_games
from hbot.sim.kernels.reset import reset_games
from hbot.sim.map_compiler import compile_map
from hbot.sim.map_data import MAP_DATA
from hbot.sim.state import GAME_STATE, NO_FAILURE, UNIT_STATE

SPARE_TABLE_ROWS = 8


class Simulator:
    """Game i is played on `maps[i]`. A game depends only on its seed and its actions."""

    def __init__(self, maps: Sequence[Map], seeds: Sequence[int] | np.ndarray) -> None:
        # A record is sized for the largest game, and mapped memory allocates only the pages that are touched.
        memory = _map_memory(len(maps) * GAME_STATE.itemsize)
        self.states = np.frombuffer(memory, GAME_STATE)
        self.all_env_indices = np.arange(len(maps))
        self.game_loops, self._last_loops = self.states["loop"], self.states["last_loop"]  # Views.
        self._maps = list(dict.fromkeys(maps))
        self.data = np.zeros(len(self._maps), MAP_DATA)
        self._player_stats = np.zeros(len(maps), PLAYER_STATS)
        self._has_stale_stats = np.ones(len(maps), bool)
        stat_values = self._player_stats.view(np.float32).reshape(len(maps), -1)
        self._stats_buffers = np.zeros(len(maps), np.int64), self._player_stats, stat_values
        self._economy_tables = np.zeros((len(maps), 1), UNIT)
        self.rejected_actions = [Counter[int]() for _ in maps]  # By API ability id.
        for index, game_map in enumerate(self._maps):
            compile_map(game_map, self.data[index])
        self.states["data_index"] = [self._maps.index(game_map) for game_map in maps]
        self.reset(self.all_env_indices, seeds)

    def reset(self, env_indices: np.ndarray, seeds: Sequence[int] | np.ndarray) -> None:
        failed_index = reset_games(self.states, self.data, env_indices, np.array(seeds, np.int64))
        if failed_index != NO_FAILURE:
            raise self._build_spawn_error(failed_index)
        self._has_stale_stats[env_indices] = True
        for env_index in env_indices.tolist():
            self.rejected_actions[env_index].clear()

    def replace_map(self, env_index: int, game_map: Map) -> None:
        """Change the map of a game that shares its map with no other. Call `reset` afterward."""
        index = self.states["data_index"][env_index]
        assert np.count_nonzero(self.states["data_index"] == index) == 1
        self._maps[index] = game_map
        compile_map(game_map, self.data[index])

    def apply_actions(self, actions: np.ndarray, player: int = 1) -> np.ndarray:
        """Apply rows of `ACTION` in order, and return the `action_results` value of each."""
        results, env_indices = np.empty(len(actions), np.int64), actions["env_index"]
        apply_actions(self.states, self.data, player, actions, results)
        self._has_stale_stats[env_indices] = True
        for index in (results != action_results.SUCCESS).nonzero()[0]:
            self.rejected_actions[env_indices[index]][int(actions["ability"][index])] += 1
        return results

    def advance(self, env_indices: np.ndarray, loops: np.ndarray | int) -> np.ndarray:
        """Advance each game by `loops`, at most to its end. Return the rewards [steps, len(env_indices)]."""
        max_loops = loops.max(initial=0) if isinstance(loops, np.ndarray) else loops
        rewards = np.zeros((-(-max_loops // GAME_STEP), len(env_indices)))
        loop_counts = np.full(len(env_indices), loops, np.int64)
        env_indices = np.ascontiguousarray(env_indices)  # A strided array would compile the kernel again.
        failed_index = advance_games(self.states, self.data, env_indices, loop_counts, rewards)
        self._has_stale_stats[env_indices] = True
        if failed_index != NO_FAILURE:
            raise self._build_spawn_error(failed_index)
        return rewards

    @property
    def terminated(self) -> np.ndarray:
        return self.game_loops >= self._last_loops

    @property
    def scores(self) -> np.ndarray:
        return self.states["score"].copy()

    @property
    def winners(self) -> np.ndarray:
        return self.states["winner"].copy()

    def get_game_bytes(self, env_index: int) -> np.ndarray:
        """Return a view of one game's record, without its unused unit slots."""
        record = self.states[env_index : env_index + 1]
        unused_size = (MAX_UNITS + 1 - record["slot_limit"][0]) * UNIT_STATE.itemsize
        return record.view(np.uint8)[:-unused_size]

    def set_game_bytes(self, env_index: int, content: np.ndarray) -> None:
        """Restore a result of `get_game_bytes`, with its map index and its random state."""
        self.states[env_index : env_index + 1].view(np.uint8)[: len(content)] = content
        self._has_stale_stats[env_index] = True

    def get_map(self, env_index: int) -> Map:
        return self._maps[self.states["data_index"][env_index]]

    def get_rejected_action_counts(self) -> list[dict[str, int]]:
        """Return each game's rejections by `apply_actions` since its reset, by ability name.

        An accepted order that fails later is not included. An unknown ability is named by its id.
        """
        names = {ability: data.name for ability, data in ability_types.ABILITY_DATA.items()}
        return [
            {names.get(ability, str(ability)): count for ability, count in counts.items()}
            for counts in self.rejected_actions
        ]

    @property
    def player_stats(self) -> np.ndarray:
        while row_count := observation.write_player_stats(
            self.states, self.data, self._has_stale_stats, *self._stats_buffers, self._economy_tables
        ):
            self._economy_tables = np.zeros((len(self.states), row_count + SPARE_TABLE_ROWS), UNIT)
            self._has_stale_stats[:] = True
        return self._player_stats

    def get_units(self, env_indices: np.ndarray, army: bool = True) -> np.ndarray:
        tables = np.zeros(
            (len(env_indices), observation.count_table_rows(self.states, self.data, env_indices, army)), UNIT
        )
        return tables[
            :, : max(observation.write_unit_tables(self.states, self.data, env_indices, tables, army), 1)
        ]

    def get_terrain_grid(self, env_indices: np.ndarray) -> np.ndarray:
        crops = np.zeros((len(env_indices), CROP_SIZE, CROP_SIZE), np.uint8)
        observation.write_terrain_crops(self.states, env_indices, crops)
        return crops

    def _build_spawn_error(self, env_index: int) -> HbotError:
        game, game_map = self.states[env_index], self.get_map(env_index)
        unit_type, table_number = game["failed_spawn_type"], game["failed_spawn_table"]
        if np.count_nonzero(game["flags"]) == MAX_UNITS:
            cause = f"the game is at the limit of {MAX_UNITS} units"
        elif self.data["unit_types"][game["data_index"], unit_type]["flags"] & flags.GAS_STRUCTURE:
            cause = "no free VespeneGeyser is within 2 cells; add one in an earlier [[units]] table"
        else:
            cause = "its area has no free position; lower count or enlarge the area"
        source = f"units[{table_number}]" if table_number else "the simulator"
        return HbotError(
            f"{game_map.path}: {source} cannot spawn a {game_map.tables.unit_type_names[unit_type]} "
            f"at game loop {game['loop']}: {cause}"
        )


def _map_memory(size: int) -> mmap.mmap:
    if sys.platform != "linux":
        return mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    # Linux would refuse a large batch's untouched pages. Python 3.12 does not name the flag.
    return mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | getattr(mmap, "MAP_NORESERVE", 0x4000))
