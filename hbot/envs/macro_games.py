"""Stepping a macro through a batch of simulated games."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from hbot.game.maps import Map
from hbot.macro import task
from hbot.macro.agents import MacroAgent, MacroController
from hbot.macro.goal import Goal
from hbot.macro.observation import MacroObservation
from hbot.macro.player import MAX_COMMANDS_PER_STEP, STEP_LOOPS, MacroPlayer, create_rng
from hbot.sim import action_results
from hbot.sim.simulator import Simulator
from hbot.sim.simulator_view import SimulatorView


def apply_macro_actions(
    player: MacroPlayer,
    simulator: Simulator,
    obs: MacroObservation,
    options: np.ndarray,
    actions: np.ndarray,
    player_id: int = 1,
) -> np.ndarray:
    """Apply the actions of `options`, and return whether each game of `obs` may get another command."""
    rows = obs.census.env_indices.searchsorted(actions["env_index"])
    for row in rows[simulator.apply_actions(actions, player_id) != action_results.SUCCESS].tolist():
        player.postpone_option(obs, row, options[row])
    return obs.can_start[np.arange(len(options)), options]


def step_macro(
    player: MacroPlayer,
    controller: MacroController,
    simulator: Simulator,
    env_indices: np.ndarray,
    seeds: np.ndarray,
    player_id: int = 1,
) -> MacroObservation:
    """Give one step's commands in the ascending `env_indices`, and return the observation before them.

    `seeds` has one entry for each game of the simulator.
    """
    observations = []
    for command_index in range(MAX_COMMANDS_PER_STEP):
        observations.append(obs := player.observe(SimulatorView(simulator, env_indices, player_id)))
        options = controller.select_options(obs, create_rng(obs, seeds[env_indices], command_index))
        actions = player.create_actions(obs, options)
        env_indices = env_indices[apply_macro_actions(player, simulator, obs, options, actions, player_id)]
        if not len(env_indices):
            break
    return observations[0]


class MacroGames:
    """One-player games that each make one decision at a time, and advance when their step is over."""

    def __init__(
        self, agent: MacroAgent, maps: Sequence[Map], seeds: Sequence[int], goals: Sequence[Goal]
    ) -> None:
        self.simulator, self.seeds = Simulator(maps, seeds), np.array(seeds, np.int64)
        self.player = MacroPlayer(agent.race, len(maps), agent.select_candidates)
        self.command_counts = np.zeros(len(maps), np.int64)
        view = SimulatorView(self.simulator, self.simulator.all_env_indices)
        for row, goal in enumerate(goals):
            self.player.start_game(view, row, goal)

    @classmethod
    def from_seeds(
        cls,
        game_map: Map,
        agent: MacroAgent,
        seeds: Sequence[int],
        goal: Goal | None = None,
        terrain_count: int | None = None,
    ) -> Self:
        """Return the games of `hbot play`. With `terrain_count`, they share the first seeds' terrain."""
        terrains = [game_map.create_solo(agent.race, seed) for seed in seeds[:terrain_count]]
        maps = [terrains[index % len(terrains)] for index in range(len(seeds))]
        return cls(agent, maps, seeds, [goal or task.get_seeded_goal(agent.race, seed) for seed in seeds])

    def compute_scores(self, goal_loops: np.ndarray) -> np.ndarray:
        return task.compute_scores(goal_loops, self.simulator.get_map(0).max_game_loops)

    def reset(self, env_index: int, seed: int, goal: Goal) -> None:
        self.seeds[env_index], self.command_counts[env_index] = seed, 0
        self.simulator.reset(np.array([env_index]), [seed])
        self.player.start_game(SimulatorView(self.simulator, np.array([env_index])), 0, goal)

    def observe(self, env_indices: np.ndarray) -> MacroObservation:
        return self.player.observe(SimulatorView(self.simulator, env_indices))

    def step(
        self, obs: MacroObservation, options: np.ndarray, actions: np.ndarray | None = None
    ) -> np.ndarray:
        """Carry out `options`, and return whether each game of `obs` has advanced."""
        env_indices = obs.census.env_indices
        actions = self.player.create_actions(obs, options) if actions is None else actions
        may_continue = apply_macro_actions(self.player, self.simulator, obs, options, actions)
        self.command_counts[env_indices] += 1
        has_advanced = ~may_continue | (self.command_counts[env_indices] == MAX_COMMANDS_PER_STEP)
        self.command_counts[env_indices[has_advanced]] = 0
        self.simulator.advance(env_indices[has_advanced], STEP_LOOPS)
        return has_advanced

    def play_to_goals(self, controller: MacroController, max_loops: int | None = None) -> np.ndarray:
        """Return the game loop at which each game first meets its goal, or infinity if it never does."""
        simulator, env_indices = self.simulator, self.simulator.all_env_indices
        goal_loops = np.full(len(env_indices), np.inf)
        while len(env_indices):
            obs = self.observe(env_indices)
            game_loops = obs.view.players["game_loop"]
            goal_loops[env_indices[obs.is_reached]] = game_loops[obs.is_reached]
            is_over = (
                obs.is_reached | simulator.terminated[env_indices] | (game_loops >= (max_loops or np.inf))
            )
            if is_over.any():
                env_indices = env_indices[~is_over]
            else:
                rng = create_rng(obs, self.seeds[env_indices], self.command_counts[env_indices])
                self.step(obs, controller.select_options(obs, rng))
        return goal_loops
