"""Deciding many games of a bundled agent in one batch, so that each worker only plays back the commands.

The agent takes most of a game's time as a batch of one, and almost none in a batch of a hundred.
"""

import itertools
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from hbot.agents.hdqn import agent as hdqn
from hbot.agents.termination import PluginTermination, ValueTrend
from hbot.bot.action_tracker import ActionTracker
from hbot.bot.agent_factory import build_agent
from hbot.bot.standalone_bot import RawObservationBot
from hbot.envs.option_vector_env import OptionVectorEnv
from hbot.evaluation.matches.episode_runner import MatchGame, Matchup, play_game
from hbot.evaluation.matches.participants import Participant
from hbot.evaluation.matches.scheduler import iter_games
from hbot.game.observation import GAME_STEP
from hbot.launcher.backends import Backend
from hbot.replay.recorder import current_recorder
from hbot.rl import processes

MIN_BATCH_SIZE, MAX_BATCH_SIZE = 4, 100


@dataclass
class CommandLog:
    """One game."""

    option_names: Sequence[str]
    channel_names: Sequence[str]
    decisions: list[dict[str, Any]] = field(default_factory=list)  # The arguments of `record_decision`.
    # By game loop: rows of `ACTION`, and the loops until the next step.
    steps: dict[int, tuple[np.ndarray, int]] = field(default_factory=dict)


class _LoggingEnv(OptionVectorEnv):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._compiled_options = None  # Its commands would never reach `run_actions`.
        channel_names = self.executor.channel_names if any(self.executor.channel_names) else ()
        self.logs = [CommandLog(self.executor.option_names, channel_names) for _ in range(self.num_envs)]

    def run_actions(
        self, env_indices: np.ndarray, actions: np.ndarray, step_counts: np.ndarray | int
    ) -> None:
        loop_counts = np.broadcast_to(step_counts * GAME_STEP, len(env_indices)).tolist()
        acting_indices, no_actions = set(actions["env_index"].tolist()), actions[:0]
        for index, loop_count in zip(env_indices.tolist(), loop_counts, strict=True):
            rows = actions[actions["env_index"] == index] if index in acting_indices else no_actions
            self.logs[index].steps[int(self._game_loops[index])] = rows, loop_count
        super().run_actions(env_indices, actions, step_counts)


def iter_match_games(
    matchups: Sequence[Matchup], seeds: range, worker_count: int | None, timeout: float
) -> Generator[tuple[Matchup, MatchGame] | None, None, None]:
    """Yield as `iter_games` does. Only the logs of `MAX_BATCH_SIZE` seeds are in memory at once."""
    for start in range(0, len(seeds), MAX_BATCH_SIZE):
        batch_seeds = seeds[start : start + MAX_BATCH_SIZE]
        bots = {
            (matchup.replay_directory, seed): PlaybackBot(log)
            for matchup in (matchups if processes.SUPPORTS_FORK else ())  # A spawned worker would copy all.
            for seed, log in compute_command_logs(matchup.participant, matchup.backend, batch_seeds).items()
        }
        games = list(itertools.product(matchups, batch_seeds))
        yield from iter_games(games, partial(play_game, bots=bots), worker_count, timeout)


def compute_command_logs(participant: Participant, backend: Backend, seeds: range) -> dict[int, CommandLog]:
    """Return a log for each seed, or none if the participant has to decide in its worker."""
    game_map, runs_user_code = backend.map, not participant.agent or participant.policy or participant.encoder
    if game_map is None or not game_map.options or backend.name != "sim" or len(seeds) < MIN_BATCH_SIZE:
        return {}
    if (
        runs_user_code or game_map.is_scenario or participant.agent == hdqn.NAME
    ):  # A replay of hDQN also has each subgoal's mask.
        return {}
    if game_map.start_locations:  # The plug-in keeps the ramp wall free, and the batch does not.
        return {}
    agent = build_agent(game_map, participant.agent, weights=participant.weights)
    # The last two may sample from the batch's one generator.
    if agent.uses_python_sc2 or isinstance(agent.termination, ValueTrend | PluginTermination):
        return {}
    rng = np.random.default_rng(seeds[0])
    env = _LoggingEnv([game_map], list(seeds), agent.options, rng, agent.termination, agent.controller)
    while (env_indices := np.flatnonzero(~env.simulator.terminated)).size:
        obs = env.get_controller_observation()
        output = env.executor.query_controller(agent.controller, obs)
        columns = {
            "loop": env.simulator.game_loops,
            "action": output.actions,
            "channel": obs.channels,
            "probabilities": output.probabilities,
            "value": output.values,
        }
        lists = {key: column[env_indices].tolist() for key, column in columns.items() if column is not None}
        for index, *values in zip(env_indices.tolist(), *lists.values(), strict=True):
            env.logs[index].decisions.append(dict(zip(lists, values, strict=True)))
        env.run_options(output.actions)
        env.pop_rewards()
    return dict(zip(seeds, env.logs, strict=True))


class PlaybackBot(RawObservationBot):
    """Sends a log's commands through the protocol, which gives the score and the replay."""

    def __init__(self, log: CommandLog) -> None:
        super().__init__()
        self._log, self._tracker, self.distance_calculation_method = log, ActionTracker(), 0

    async def on_start(self) -> None:
        if recorder := current_recorder.get():
            recorder.record_options(
                [(name, False) for name in self._log.option_names], self._log.channel_names
            )
            for decision in self._log.decisions:
                recorder.record_decision(**decision)

    async def on_step(self, iteration: int) -> None:
        actions, self.client.game_step = self._log.steps[self.state.game_loop]
        self._tracker.send_actions(self, actions)
