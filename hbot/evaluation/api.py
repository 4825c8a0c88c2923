"""`hbot.evaluate`: scoring an agent on many simulated games, without replays."""

from collections.abc import Mapping
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sc2.data import Result
from sc2.ids.ability_id import AbilityId
from sc2.player import Computer

from hbot import plugins
from hbot.agents.hdqn import agent as hdqn
from hbot.agents.model_loading import EncoderSource, PolicySource
from hbot.bot.agent_factory import build_agent
from hbot.bot.controller import ControllerSource
from hbot.bot.option import OptionSource
from hbot.bot.threads import limit_torch_threads
from hbot.config import check_integer
from hbot.envs.option_vector_env import OptionVectorEnv
from hbot.errors import HbotError
from hbot.evaluation import macro_evaluation, melee_evaluation, recording, scenario_evaluation
from hbot.evaluation.result import EvaluationResult
from hbot.evaluation.shards import ProgressCallback, ShardFunction, play_shards
from hbot.game import ability_types, maps
from hbot.game.duel import match_race
from hbot.launcher import game_runner, players
from hbot.launcher.backends import SimulatorBackend
from hbot.launcher.bundled_bot import create_bundled_bot
from hbot.macro.goal import Goal, resolve_goal
from hbot.sim import precompile

BATCH_SIZE = 500  # Fixed, so that memory is bounded and no result depends on the number of workers.
MAX_GAMES, MAX_WORKERS, SEED_LIMIT = 1_000_000, 256, 2**32


def evaluate(
    map: str | Path = "BuildMarines",
    *,
    agent: str = "options",
    weights: str | Path | None = None,
    race: str | None = None,
    goal: Goal | str | Path | None = None,
    opponent: str | Computer | None = None,
    games: int = 100,
    seed: int = 0,
    workers: int | None = None,
    options: Mapping[str, OptionSource] | None = None,
    controller: ControllerSource | None = None,
    fsm: hdqn.StateMachineSource = None,
    policy: PolicySource | None = None,
    encoder: EncoderSource | None = None,
    settings: Mapping[str, object] | None = None,
    allow_unsupported: bool = False,
    record: str | Path | None = None,
    record_view: str | None = None,
    on_progress: ProgressCallback | None = None,
) -> EvaluationResult:
    """Play `games` games in the simulator. Game i has the seed `seed + i`, and scores as in `hbot.play`.

    The agent's arguments are those of `Hierarchy.load`. An instance among them is copied, and so never
    modified. `workers` is the number of processes, by default one for each CPU. `on_progress` receives the
    number of finished games. An agent with a scripted option or a `controller` plays one game at a time in
    each process; any other plays batches. `record` is an empty directory for the games' trajectories, and
    `record_view` is `options` or `commands`.
    """
    games = check_integer("games", games, 1, MAX_GAMES)
    seed = check_integer("seed", seed, 0, SEED_LIMIT - games)
    workers = None if workers is None else check_integer("workers", workers, 1, MAX_WORKERS)
    if record is None and record_view is not None:
        raise HbotError("--record-view has no effect without --record; add --record DIR, or remove it")
    record = None if record is None else Path(record).expanduser().absolute()
    game_map = maps.load_map(map)
    if record and (game_map.is_scenario or not game_map.options):
        raise HbotError(f"--record needs a map with options, and {game_map.name} has none; remove it")
    if record and goal is not None:
        raise HbotError("--record does not apply to a game with a goal; remove one")
    map_path = game_map.path.absolute()
    agent_arguments: dict[str, Any] = {
        "agent": agent,
        "options": dict(options or {}),
        "controller": controller,
        "weights": weights,
        "fsm": fsm,
        "policy": policy,
        "encoder": encoder,
        "settings": dict(settings or {}),
    }
    seeds = range(seed, seed + games)

    def play_seeds(play_shard: ShardFunction, shard_size: int) -> EvaluationResult:
        precompile.warm_up_cache()
        return play_shards(play_shard, seeds, shard_size, workers, on_progress)

    if opponent is not None:
        spec = players.replace_computer(players.parse_opponent(opponent))
        if goal is not None or record or not isinstance(spec, players.BotSpec):
            raise HbotError("a batch of 1v1 games takes no goal, record or Bot instance; use `hbot play`")
        play_duels = melee_evaluation.create_shard_function(
            game_map, agent_arguments, race and match_race(race), spec
        )
        return play_seeds(play_duels, melee_evaluation.BATCH_SIZE)
    if game_map.is_macro or goal is not None:
        goal = None if goal is None else resolve_goal(goal)
        play_macro = macro_evaluation.create_shard_function(
            game_map, agent_arguments, None if race is None else match_race(race), goal
        )
        return play_seeds(play_macro, macro_evaluation.BATCH_SIZE)
    if race is not None:
        raise HbotError(f"race does not apply to {game_map.name}, whose units are fixed; leave it out")
    if game_map.is_scenario:
        return play_seeds(scenario_evaluation.create_shard_function(game_map, agent_arguments), BATCH_SIZE)
    with game_runner.isolate_bot(seed), limit_torch_threads():
        components = build_agent(game_map, **plugins.copy_instances(agent_arguments))
    with (
        recording.open_recording(record, record_view, game_map, components, seeds)
        if record
        else nullcontext()
    ) as output:
        if components.uses_python_sc2:
            play_shard = partial(_play_single_game, map_path, agent_arguments, allow_unsupported, output)
            shard_size = 1
        else:
            play_shard = partial(_play_batch, map_path, agent_arguments, output)
            shard_size = recording.BATCH_SIZES[output.view] if output else BATCH_SIZE
        return play_seeds(play_shard, shard_size)


def _play_batch(
    map_path: Path, agent_arguments: dict[str, Any], output: recording.Recording | None, seeds: range
) -> EvaluationResult:
    game_map = maps.load_map(map_path)
    with game_runner.isolate_bot(seeds[0]):
        components = build_agent(game_map, **plugins.copy_instances(agent_arguments))
        env_class = recording.ENV_CLASSES[output.view] if output else OptionVectorEnv
        rng, controller = np.random.default_rng(seeds[0]), components.controller
        env = env_class([game_map], list(seeds), components.options, rng, components.termination, controller)
        # A state machine also changes state while it waits, and `hbot play` queries it at every wait.
        env.play_to_end(controller, skip_idle_decisions=components.agent != hdqn.NAME and not output)
    simulator = env.simulator
    if output and isinstance(env, recording.RecordingEnv):
        env.save_trajectories(output.directory, seeds)
    result = EvaluationResult(game_map.name, components.agent, "sim")
    for score, game_loop, rejected_counts in zip(
        simulator.scores.tolist(),
        simulator.game_loops.tolist(),
        simulator.get_rejected_action_counts(),
        strict=True,
    ):
        outcome = Result.Victory if game_loop == game_map.max_game_loops else Result.Defeat
        result.add_game(int(score), outcome.name, {})
        for name, count in rejected_counts.items():
            result.rejected_actions[_get_python_sc2_name(name)] += count
    return result


def _play_single_game(
    map_path: Path,
    agent_arguments: dict[str, Any],
    allow_unsupported: bool,
    output: recording.Recording | None,
    seeds: range,
) -> EvaluationResult:
    [seed], game_map = seeds, maps.load_map(map_path)
    with game_runner.isolate_bot(seed):
        bot = create_bundled_bot(game_map, **plugins.copy_instances(agent_arguments))
        trajectory = recording.record_decisions(bot.hierarchy) if output else None
        try:
            game = game_runner.play(
                bot, SimulatorBackend(game_map), seed=seed, allow_unsupported=allow_unsupported
            )
        except HbotError as error:
            error.add_note(f"in the game with seed {seed}")
            raise
    if output and trajectory:
        trajectory.save(output.directory, seed, game.loops, game.score)
    result = EvaluationResult(game_map.name, bot.agent_name, "sim")
    result.add_game(game.score, game.outcome, game.rejected_actions)
    return result


def _get_python_sc2_name(ability_name: str) -> str:
    """Return the name under which `hbot play` counts the ability: that of the id which the plug-in sends."""
    ability = ability_types.ABILITY_BY_NAME[ability_name]
    generic_id = ability_types.ABILITY_DATA[ability].generic_id
    return AbilityId(generic_id if generic_id and ability != ability_types.MOVE else ability).name
