"""The macro options' training environment: a contextual bandit whose rewards the simulator measures."""

from collections.abc import Iterator

import numpy as np

from hbot.envs.macro_controller_env import create_games
from hbot.envs.macro_games import MacroGames
from hbot.game.maps import Map
from hbot.game.observation import ACTION
from hbot.macro.agents import SCRIPTED, load_macro_agent
from hbot.macro.candidates import MAX_CANDIDATES, Candidate
from hbot.macro.goal_sampling import sample_goal
from hbot.macro.player import encode_candidates, format_action
from hbot.rl.vector_env import ArrayDict, StepResult
from hbot.sim.simulator_view import SimulatorView

HORIZON_LOOPS = 480  # For which a command plays out, with no other command after it.
_GAME_COUNT, _MAX_GAME_LOOPS = 16, 11_000
_FAMILY_SHARE = 0.25  # The most that one family may have of the samples.
_REWARD_UNIT = 10.0  # In resources.


class MacroOptionEnv:
    """A sample is one decision of a scripted game, with each candidate tried in a copy of that game.

    A reward is the value that the copy has after `HORIZON_LOOPS`, less the mean over the candidates.
    """

    def __init__(
        self, game_map: Map, race: str, sample_count: int, num_envs: int, rng: np.random.Generator
    ) -> None:
        families, candidate_lists, values = zip(
            *_iter_samples(game_map, race, sample_count, rng), strict=True
        )
        self.samples, self._rng = encode_candidates(families, candidate_lists), rng
        self.rewards = np.zeros((sample_count, MAX_CANDIDATES))
        for row, sample_values in zip(self.rewards, values, strict=True):
            row[: len(sample_values)] = ((sample_values - sample_values.mean()) / _REWARD_UNIT).clip(-3, 3)
        self._indices = rng.integers(sample_count, size=num_envs)

    def observe(self) -> ArrayDict:
        return {name: array[self._indices] for name, array in self.samples.items()}

    def step(self, actions: np.ndarray) -> StepResult:
        rewards = self.rewards[self._indices, actions]
        self._indices = self._rng.integers(len(self.rewards), size=len(actions))
        return StepResult(
            rewards[None], np.ones(len(actions), np.int64), np.ones(len(actions), bool), [rewards.mean()]
        )


def _iter_samples(
    game_map: Map, race: str, sample_count: int, rng: np.random.Generator
) -> Iterator[tuple[str, list[Candidate], np.ndarray]]:
    agent = load_macro_agent(race, SCRIPTED)
    games = create_games(game_map, agent, _GAME_COUNT + 1, rng)  # The last one holds the copies.
    env_indices, counts = np.arange(_GAME_COUNT), dict[str, int]()
    while True:
        obs = games.observe(env_indices)
        options = agent.controller.select_options(obs)
        candidates_by_row = games.player.list_candidates(obs, options)
        for row, candidates in candidates_by_row.items():
            family = obs.catalog.options[options[row]].family
            if len(candidates) > 1 and counts.get(family, 0) <= _FAMILY_SHARE * sum(counts.values()) + 8:
                counts[family] = counts.get(family, 0) + 1
                yield (
                    family,
                    candidates,
                    np.array([_try_candidate(games, row, candidate) for candidate in candidates]),
                )
                if sum(counts.values()) == sample_count:
                    return
        games.step(obs, options, games.player.select_actions(obs, options, candidates_by_row))
        for env_index in np.flatnonzero(
            obs.is_reached | (obs.view.players["game_loop"] > _MAX_GAME_LOOPS)
        ).tolist():
            games.reset(env_index, int(games.seeds[env_index]), sample_goal(race, rng))


def _try_candidate(games: MacroGames, env_index: int, candidate: Candidate) -> float:
    """Return the resources collected, and the cost of everything owned or in progress by its progress."""
    simulator, catalog, copy_index = games.simulator, games.player.catalog, np.array([_GAME_COUNT])
    simulator.set_game_bytes(_GAME_COUNT, simulator.get_game_bytes(env_index))
    simulator.apply_actions(np.array([format_action(_GAME_COUNT, candidate)], ACTION))
    simulator.advance(copy_index, HORIZON_LOOPS)
    view, player = SimulatorView(simulator, copy_index), simulator.states["players"][_GAME_COUNT, 1]
    units, types, abilities = view.units, catalog.type_data, catalog.ability_data
    unit_values = (types["minerals"] + types["vespene"])[units["unit_type"]] * units["build_progress"]
    order_values = (abilities["minerals"] + abilities["vespene"])[units["abilities"][:, 0]] * units[
        "order_progress"
    ]
    upgrade_value = view.players["upgrades"][0, catalog.upgrades] @ (catalog.minerals + catalog.vespene)
    cargo_value = 4 * np.count_nonzero(units["cargo"])
    collected = player["collected_minerals"] + player["collected_vespene"] + cargo_value
    return float(collected + unit_values.sum() + order_values.sum() + upgrade_value)
