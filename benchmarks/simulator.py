"""The batched simulator's speed on one core, replaying recorded games: python -m benchmarks.simulator"""

import argparse
import itertools
import time
from collections import defaultdict
from typing import NamedTuple
from unittest import mock

import numpy as np
from sc2.data import Race
from sc2.player import Bot

import hbot
from benchmarks.common import BUILD_MARINES, create_scripted_agent, load_learned_options
from benchmarks.macro_bot import MacroBot
from hbot.agents.scripted_controllers import BuildOrder
from hbot.envs.option_vector_env import OptionVectorEnv
from hbot.game import duel, maps
from hbot.game.observation import GAME_STEP, create_actions
from hbot.server.game import Game
from hbot.sim.map_data import MAP_DATA
from hbot.sim.simulator import Simulator
from hbot.sim.state import GAME_STATE

RECORDED_GAME_COUNT = 1024  # With fewer, the branch predictor memorizes the games.
DUEL_COPY_COUNT = 8  # Of each recorded duel in the batch.


class RecordingEnv(OptionVectorEnv):
    def __init__(self) -> None:
        super().__init__(
            [BUILD_MARINES], range(RECORDED_GAME_COUNT), load_learned_options(), np.random.default_rng(0)
        )
        self._compiled_options = None  # Its kernels would bypass `run_actions`.
        self.actions, self.steps = [create_actions(0)], [np.zeros(0, int)]
        controller = create_scripted_agent(BuildOrder())
        while not self.simulator.terminated.all():
            self.run_options(
                self.executor.query_controller(controller, self.get_controller_observation()).actions
            )

    def run_actions(
        self, env_indices: np.ndarray, actions: np.ndarray, step_counts: np.ndarray | int
    ) -> None:
        self.actions.append(actions)
        self.steps.append(self.simulator.game_loops[actions["env_index"]] // GAME_STEP)
        super().run_actions(env_indices, actions, step_counts)


def measure_steps_per_second(recording: RecordingEnv, num_envs: int, computes_stats: bool) -> float:
    actions, steps = np.concatenate(recording.actions), np.concatenate(recording.steps)
    distinct_count, copy_count, actions_by_step = (
        min(num_envs, RECORDED_GAME_COUNT),
        max(num_envs // RECORDED_GAME_COUNT, 1),
        [],
    )
    actions, steps = (
        actions[actions["env_index"] < distinct_count],
        steps[actions["env_index"] < distinct_count],
    )
    for step in range(BUILD_MARINES.max_game_loops // GAME_STEP):
        step_actions = actions[steps == step]
        actions_by_step.append(np.tile(step_actions, copy_count))
        actions_by_step[-1]["env_index"] += np.repeat(
            np.arange(copy_count) * RECORDED_GAME_COUNT, len(step_actions)
        )
    start_time = time.process_time()
    simulator = Simulator([BUILD_MARINES] * num_envs, np.tile(np.arange(distinct_count), copy_count))
    for step_actions in actions_by_step:
        simulator.apply_actions(step_actions)
        simulator.advance(simulator.all_env_indices, GAME_STEP)
        if computes_stats:
            assert len(simulator.player_stats)
    seconds = time.process_time() - start_time
    assert (simulator.scores == np.tile(recording.simulator.scores[:distinct_count], copy_count)).all()
    return len(actions_by_step) * len(simulator.all_env_indices) / seconds


def benchmark_build_marines() -> None:
    recording = RecordingEnv()
    print(f"Replaying games that make {recording.simulator.scores.mean():.1f} marines")
    for num_envs in (64, 256, 1024, 4096):
        rate, rate_with_stats = (
            measure_steps_per_second(recording, num_envs, computes_stats) for computes_stats in (False, True)
        )
        print(f"{num_envs:5} games: {rate:9,.0f} steps per second; {rate_with_stats:9,.0f} with statistics")


class RecordedDuel(NamedTuple):
    game_map: maps.Map
    seed: int
    commands: list[tuple[int, int, np.ndarray]]  # (game loop, player, rows of `ACTION`), in order.
    final_players: np.ndarray
    final_loop: int


def record_duel(races: tuple[str, str], seed: int) -> RecordedDuel:
    """Play a whole game of Melee between two `MacroBot`s."""
    commands, simulators, apply_actions = [], set(), Simulator.apply_actions

    def record_actions(simulator: Simulator, actions: np.ndarray, player: int = 1) -> np.ndarray:
        simulators.add(simulator)
        commands.append((int(simulator.game_loops[0]), player, actions.copy()))
        return apply_actions(simulator, actions, player)

    # The server's reordering of simultaneous commands changes the state outside `apply_actions`.
    with (
        mock.patch.object(Simulator, "apply_actions", record_actions),
        mock.patch.object(Game, "_order_simultaneous_commands"),
    ):
        opponent = Bot(Race[races[1]], MacroBot())
        hbot.play(MacroBot(), "Melee", seed=seed, backend="sim", race=races[0], opponent=opponent)
    [simulator] = simulators
    game_map, players = maps.load_map("Melee").create_duel(seed, races), simulator.states["players"][0].copy()
    final_loop, max_unit_count = int(simulator.game_loops[0]), simulator.states["slot_limit"][0]
    print(f"{races[0]} against {races[1]}: {final_loop:,} loops, up to {max_unit_count} units and resources")
    return RecordedDuel(game_map, seed, commands, players, final_loop)


def measure_duel_loops_per_second(duels: list[RecordedDuel]) -> float:
    # The key's second element keeps each game's order of the two players' commands within a game loop.
    row_groups = defaultdict[tuple[int, int, int], list[np.ndarray]](list)
    for env_index, recording in enumerate(duels):
        for loop, commands in itertools.groupby(recording.commands, lambda command: command[0]):
            for turn, (player, run) in enumerate(itertools.groupby(commands, lambda command: command[1])):
                rows = np.concatenate([command[2] for command in run])
                rows["env_index"] = env_index
                row_groups[loop, turn, player].append(rows)
    batches = [(key[0], key[2], np.concatenate(row_groups[key])) for key in sorted(row_groups)]
    simulator = Simulator(
        [recording.game_map for recording in duels], [recording.seed for recording in duels]
    )
    start_time, current_loop = time.process_time(), 0
    for loop, player, actions in batches:
        simulator.advance(simulator.all_env_indices, loop - current_loop)
        simulator.apply_actions(actions, player)
        current_loop = loop
    simulator.advance(
        simulator.all_env_indices, max(recording.final_loop for recording in duels) - current_loop
    )
    seconds = time.process_time() - start_time
    for recording, game in zip(duels, simulator.states, strict=True):
        assert game["loop"] == recording.final_loop
        assert all(
            (game["players"][name] == recording.final_players[name]).all() for name in ("minerals", "lost")
        )
    return simulator.game_loops.sum() / seconds


def benchmark_duels() -> None:
    matchups = itertools.combinations(duel.RACES, 2)
    duels = [record_duel(races, seed) for seed, races in enumerate(matchups)] * DUEL_COPY_COUNT
    print(f"{len(duels)} games: {measure_duel_loops_per_second(duels):,.0f} game loops per second")
    print(
        f"A game's state: {GAME_STATE.itemsize / 1e6:.2f} MB; a map's data: {MAP_DATA.itemsize / 1e6:.2f} MB"
    )


if __name__ == "__main__":
    benchmarks = {"BuildMarines": benchmark_build_marines, "Melee": benchmark_duels}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--map", choices=benchmarks, help="measure only this map")
    map_name = parser.parse_args().map
    for name in [map_name] if map_name else benchmarks:
        benchmarks[name]()
