"""`hbot.evaluate` for the macro. A game is a victory if its goal is met in time."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from sc2.ids.ability_id import AbilityId

from hbot.envs.macro_games import MacroGames
from hbot.errors import HbotError, match_choice
from hbot.evaluation.result import EvaluationResult
from hbot.evaluation.shards import ShardFunction
from hbot.game.maps import Map
from hbot.macro.agents import AGENTS, MacroAgent, load_macro_agent
from hbot.macro.goal import Goal

BATCH_SIZE = 50  # Each game has its own terrain, which takes about 8 MB.


def create_shard_function(
    game_map: Map, arguments: Mapping[str, Any], race: str | None, goal: Goal | None
) -> ShardFunction:
    """`arguments` are the agent's, of `hbot.evaluate`. Without `goal`, each seed has its own."""
    for name, value in arguments.items():
        if value and name not in ("agent", "weights"):
            raise HbotError(f"{name} does not apply to a batch of {game_map.name} games; use `hbot play`")
    if not game_map.supports_duel:
        raise HbotError(f"a goal needs Macro or a ladder map, and {game_map.name} has no two start_locations")
    race = race or (goal and goal.find_race()) or "Terran"
    if goal:
        goal.count_products(race)
    agent_name = match_choice(arguments["agent"], AGENTS, "agent")
    return partial(
        _play_shard, game_map, agent_name, load_macro_agent(race, agent_name, arguments["weights"]), goal
    )


def _play_shard(
    game_map: Map, agent_name: str, agent: MacroAgent, goal: Goal | None, seeds: range
) -> EvaluationResult:
    games = MacroGames.from_seeds(game_map, agent, seeds, goal)
    goal_loops = games.play_to_goals(agent.controller)
    result = EvaluationResult(game_map.name, agent_name, "sim")
    for score, is_met, counts in zip(
        games.compute_scores(goal_loops).tolist(),
        np.isfinite(goal_loops),
        games.simulator.rejected_actions,
        strict=True,
    ):
        rejections = {AbilityId(ability).name: count for ability, count in counts.items()}
        result.add_game(int(score), "Victory" if is_met else "Defeat", rejections)
    return result
