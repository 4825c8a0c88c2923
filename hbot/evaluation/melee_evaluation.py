"""`hbot.evaluate` with an opponent. A game scores 1 for a victory and 0 otherwise."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from sc2.data import Race
from sc2.ids.ability_id import AbilityId

from hbot.envs.melee_games import GameSetup, Opponent, play_games
from hbot.errors import HbotError
from hbot.evaluation.result import EvaluationResult
from hbot.evaluation.shards import ShardFunction
from hbot.game.duel import RACES
from hbot.game.maps import Map
from hbot.launcher.players import BotSpec, load_scripted_opponent
from hbot.macro.agents import SCRIPTED
from hbot.melee.agents import BUNDLED_RACE, MeleeAgent, load_melee_agent

BATCH_SIZE = 50  # Each game has its own terrain, which takes about 8 MB.
_OUTCOMES = {1: "Victory", 2: "Defeat"}


def create_shard_function(
    game_map: Map, arguments: Mapping[str, Any], race: str | None, opponent: BotSpec
) -> ShardFunction:
    """`arguments` are the agent's, of `hbot.evaluate`."""
    if not game_map.supports_duel:
        raise HbotError(
            f"an opponent needs Melee or a ladder map, and {game_map.name} has no two start_locations"
        )
    if opponent.file_spec:
        raise HbotError(
            "a python-sc2 bot cannot play in a batch; use `hbot play --games N` or `hbot tournament`"
        )
    unused_names = [name for name in ("controller", "policy", "encoder", "settings") if arguments[name]]
    unused_names += [
        f"option {name}"
        for name, source in arguments["options"].items()
        if str(source).casefold() != SCRIPTED
    ]
    if unused_names:
        raise HbotError(f"{unused_names[0]} does not apply to a batch of 1v1 games; use `hbot play`")
    weights = arguments["weights"] and Path(arguments["weights"]).expanduser().absolute()
    load_agent = partial(
        load_melee_agent,
        race or BUNDLED_RACE,
        arguments["agent"],
        weights,
        arguments["fsm"],
        list(arguments["options"]),
    )
    load_agent(), _load_opponents(opponent)  # Any error is raised here, not in a worker.
    return partial(_play_shard, game_map, load_agent, opponent)


def _load_opponents(spec: BotSpec) -> list[Opponent]:
    races = list(RACES) if spec.race == Race.Random else [spec.race.name]
    return [
        load_melee_agent(race, spec.agent) if spec.agent else load_scripted_opponent(spec, race)
        for race in races
    ]


def _play_shard(
    game_map: Map, load_agent: partial[MeleeAgent], spec: BotSpec, seeds: range
) -> EvaluationResult:
    agent, opponents = load_agent(), _load_opponents(spec)
    simulator = play_games(
        agent, [GameSetup(game_map, seed, opponents[seed % len(opponents)]) for seed in seeds]
    )
    result = EvaluationResult(game_map.name, agent.name, "sim", is_scenario=True)
    for winner, counts in zip(simulator.winners.tolist(), simulator.rejected_actions, strict=True):
        rejections = {AbilityId(ability).name: count for ability, count in counts.items()}
        result.add_game(int(winner == 1), _OUTCOMES.get(winner, "Tie"), rejections)
    return result
