"""`hbot.evaluate` on a scenario. A score is SMAC's return, and a timeout is a tie."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hbot.config import reject_arguments
from hbot.envs.multi_agent import team_env
from hbot.envs.multi_agent.scenario_batch import BatchStep, ScenarioBatch
from hbot.errors import HbotError, match_choice
from hbot.evaluation.result import EvaluationResult
from hbot.evaluation.shards import ShardFunction
from hbot.game import scenario
from hbot.game.maps import Map
from hbot.game.scenario import TEAM_AGENT
from hbot.policies.team_policy import TeamPolicy
from hbot.rl.sampling import CounterRng, sample_valid_action
from hbot.rl.weights import Weights, get_bundled_weights_directory

RANDOM_AGENT = "random"
OUTCOME_NAMES = {scenario.VICTORY: "Victory", scenario.DEFEAT: "Defeat"}


def create_shard_function(game_map: Map, arguments: Mapping[str, Any]) -> ShardFunction:
    """`arguments` are the agent's, of `hbot.evaluate`. Its default agent stands for the learned team."""
    agent, directory = arguments["agent"], arguments["weights"]
    agent = TEAM_AGENT if agent == "options" else match_choice(agent, (TEAM_AGENT, RANDOM_AGENT), "agent")
    used_names = ("agent", "weights") if agent == TEAM_AGENT else ("agent",)
    unused_arguments = {name: value for name, value in arguments.items() if name not in used_names}
    reject_arguments(unused_arguments, f"the {agent} agent of {game_map.name}")
    layout = scenario.build_layout(game_map)
    if agent == RANDOM_AGENT:
        return partial(_play_shard, game_map, None)
    if directory is None:
        directory = get_bundled_weights_directory(game_map.name, TEAM_AGENT)
        if not directory.is_dir():
            raise HbotError(
                f"no weights are bundled for {game_map.name}; "
                f"run `hbot train {game_map.name}`, then give --weights"
            )
    policy = Weights(Path(directory).expanduser()).load(TEAM_AGENT, TeamPolicy(layout))
    return partial(_play_shard, game_map, policy)


def _play_shard(game_map: Map, policy: TeamPolicy | None, seeds: range) -> EvaluationResult:
    select_actions = (
        partial(team_env.select_greedy_actions, policy)
        if policy
        else partial(_sample_actions, np.array(seeds))
    )
    returns, outcomes = team_env.play_episodes(game_map, seeds, select_actions)
    outcome_names: list[str | None] = [OUTCOME_NAMES.get(outcome, "Tie") for outcome in outcomes.tolist()]
    agent = TEAM_AGENT if policy else RANDOM_AGENT
    return EvaluationResult(
        game_map.name, agent, "sim", returns.round(4).tolist(), outcome_names, is_scenario=True
    )


def _sample_actions(seeds: np.ndarray, batch: ScenarioBatch, step: BatchStep) -> np.ndarray:
    samples = CounterRng(seeds, batch.simulator.game_loops, 0).random(batch.last_actions.shape)
    masks = step.action_masks.reshape(-1, batch.action_count)
    return sample_valid_action(masks, samples.ravel()).reshape(samples.shape)
