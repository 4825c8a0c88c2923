"""The macro controller's training environment: random goals, terrain and disruptions."""

import numpy as np

from hbot.envs.macro_games import MacroGames
from hbot.envs.option_vector_env import TRAINING_SEEDS
from hbot.game.maps import Map
from hbot.game.tables import flags
from hbot.macro.agents import MacroAgent
from hbot.macro.goal_sampling import sample_goal
from hbot.macro.observation import MINUTE, MacroObservation
from hbot.macro.player import STEP_LOOPS
from hbot.rl.actor_critic import TEACHER_KEY
from hbot.rl.vector_env import ArrayDict, StepResult
from hbot.sim.kernels import debug
from hbot.sim.simulator_view import SimulatorView

TERRAIN_COUNT = 8  # For each worker.
MAX_EPISODE_LOOPS = 18_000
LOST_WORKERS, LOST_STRUCTURES, WITHHELD_UNITS, CHANGED_GOAL = DISRUPTIONS = range(4)
_DISRUPTION_LOOPS = 1000, 9000
_WITHHELD_SHARE = 3  # One mobile unit in this many.


def create_games(game_map: Map, agent: MacroAgent, num_envs: int, rng: np.random.Generator) -> MacroGames:
    return MacroGames.from_seeds(game_map, agent, _sample_seeds(rng, num_envs), terrain_count=TERRAIN_COUNT)


def _sample_seeds(rng: np.random.Generator, count: int) -> list[int]:
    return rng.integers(TRAINING_SEEDS, 2 * TRAINING_SEEDS, count).tolist()


class MacroControllerEnv:
    """The reward is minus the minutes that pass, shaped by the potential of the forecast's time left."""

    def __init__(
        self,
        game_map: Map,
        agent: MacroAgent,
        has_teacher: bool,
        disruption_probability: float,
        num_envs: int,
        rng: np.random.Generator,
    ) -> None:
        """With `has_teacher`, observations include the choice of `agent.controller`."""
        self._agent, self._has_teacher, self._rng = agent, has_teacher, rng
        self._disruption_probability = disruption_probability
        self._games = create_games(game_map, agent, num_envs, rng)
        self._simulator = self._games.simulator
        self._disruption_loops, self._is_withholding = np.full(num_envs, np.inf), np.zeros(num_envs, bool)
        # The first episodes end at different times, so that a rollout has every phase of a game.
        self._max_loops = rng.integers(STEP_LOOPS, MAX_EPISODE_LOOPS // 2, num_envs)
        self._set_observation(self._observe_games())

    def observe(self) -> ArrayDict:
        return self._arrays

    def step(self, actions: np.ndarray) -> StepResult:
        options = self._arrays["options"][np.arange(len(actions)), actions]
        time_left = self._obs.forecast.time_left
        durations = self._games.step(self._obs, options).astype(np.int64)
        game_loops, obs = self._simulator.game_loops, self._observe_games()
        rewards = (time_left - obs.forecast.time_left * ~obs.is_reached - durations * STEP_LOOPS) / MINUTE
        truncated = ~obs.is_reached & ((game_loops >= self._max_loops) | self._simulator.terminated)
        done, scores = obs.is_reached | truncated, self._games.compute_scores(game_loops[obs.is_reached])
        final_obs = {"game_features": obs.game_features[truncated]} if truncated.any() else None
        is_disrupted = (game_loops >= self._disruption_loops) & ~done
        for env_index in is_disrupted.nonzero()[0].tolist():
            self._disrupt(env_index)
        for env_index in done.nonzero()[0].tolist():
            self._reset(env_index)
        self._set_observation(self._observe_games() if (done | is_disrupted).any() else obs)
        return StepResult(rewards[None], durations, done, scores.tolist(), truncated, final_obs)

    def _observe_games(self) -> MacroObservation:
        view = SimulatorView(self._simulator, self._simulator.all_env_indices)
        if self._is_withholding.any():
            units = view.units
            candidates = (
                self._is_withholding[units["row"]] & (units["tag"] % _WITHHELD_SHARE == 0)
            ).nonzero()[0]
            type_flags = self._games.player.catalog.type_data["flags"][units["unit_type"][candidates]]
            units["is_reserved"][
                candidates[
                    (type_flags & (flags.STRUCTURE | flags.LARVA) == 0)
                    & (units["order_count"][candidates] > 0)
                ]
            ] = 1
        return self._games.player.observe(view)

    def _set_observation(self, obs: MacroObservation) -> None:
        self._obs, self._arrays = obs, obs.encode()
        if self._has_teacher:
            options = self._agent.controller.select_options(obs)
            self._arrays[TEACHER_KEY] = (self._arrays["options"] == options[:, None]).argmax(1)

    def _reset(self, env_index: int) -> None:
        rng = self._rng
        self._games.reset(env_index, _sample_seeds(rng, 1)[0], sample_goal(self._agent.race, rng))
        self._max_loops[env_index], self._is_withholding[env_index] = MAX_EPISODE_LOOPS, False
        is_disrupted = rng.random() < self._disruption_probability
        self._disruption_loops[env_index] = rng.integers(*_DISRUPTION_LOOPS) if is_disrupted else np.inf

    def _disrupt(self, env_index: int) -> None:
        """The next observation is taken afterward, so no reward includes the jump of the potential."""
        rng, disruption = self._rng, self._rng.choice(DISRUPTIONS)
        self._disruption_loops[env_index] = np.inf
        if disruption == CHANGED_GOAL:
            self._games.player.set_goal(env_index, sample_goal(self._agent.race, rng))
        elif disruption == WITHHELD_UNITS:
            self._is_withholding[env_index] = True
        elif disruption == LOST_WORKERS:
            destroy_units(self._games, env_index, flags.WORKER, rng.uniform(0.1, 0.6), rng)
        else:
            destroy_units(self._games, env_index, flags.STRUCTURE, rng.uniform(0.1, 0.4), rng)


def destroy_units(
    games: MacroGames, env_index: int, flag: int, share: float, rng: np.random.Generator
) -> None:
    """Kill a share of the player's units with `flag`, except for the main base's townhall."""
    simulator = games.simulator
    state = simulator.states[env_index]
    slots = np.flatnonzero(state["flags"] & flag)
    slots = slots[state["units"]["owner"][slots] == 1][1:]
    for slot in rng.choice(slots, int(np.ceil(share * len(slots))), replace=False).tolist():
        debug.set_unit_value(
            simulator.states[env_index : env_index + 1], simulator.data, slot, debug.LIFE, 0.0
        )
    simulator.advance(np.array([env_index]), STEP_LOOPS)
