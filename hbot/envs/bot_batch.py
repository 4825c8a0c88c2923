"""The options view over a user's scripted options: one python-sc2 game for each environment."""

import asyncio
import weakref
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from sc2.bot_ai import BotAI

from hbot import plugins
from hbot.agents.controllers import ControllerOutput
from hbot.agents.termination import Termination
from hbot.bot.agent_factory import AgentComponents, build_agent, match_option_names
from hbot.bot.mini_game_hierarchy import MiniGameHierarchy
from hbot.bot.option import ScriptedOptionAdapter
from hbot.bot.standalone_bot import HBot
from hbot.encoders.controller_observation import WAIT, ControllerObservation
from hbot.encoders.economy_features import encode_economy
from hbot.envs import bot_env
from hbot.envs.option_vector_env import MAX_IDLE_WAITS
from hbot.envs.space_adapters import OptionSpaceAdapter
from hbot.errors import HbotError
from hbot.game.maps import Map
from hbot.game.observation import GAME_STEP
from hbot.launcher import game_runner, sc2_client
from hbot.launcher.backends import SimulatorBackend


class _SteppedGame(MiniGameHierarchy):
    """One game, which is suspended at each decision."""

    def start(self, loop: asyncio.AbstractEventLoop, seed: int) -> None:
        self.game_loop, self.score, self.rewards = 0, 0.0, list[float]()
        self._waits_left, self._loop = 0, loop
        self._decision: asyncio.Future[None] = loop.create_future()
        self.task = loop.create_task(self._play(seed))

    async def wait_for_decision(self) -> None:
        await asyncio.wait([self._decision, self.task], return_when=asyncio.FIRST_COMPLETED)
        if self.task.done():
            self.task.result()

    def send_action(self, action: int) -> None:
        self._decision, self._waits_left, self.rewards = self._loop.create_future(), MAX_IDLE_WAITS, []
        self._action.set_result(action if self.action_mask[action] else WAIT)

    async def step(self, bot: BotAI, *args: Any, **kwargs: Any) -> bool:
        self._add_reward(bot.state.game_loop, bot.state.score.score)
        return await super().step(bot, *args, **kwargs)

    def get_idle_loops(self, bot: BotAI) -> int:
        """Every step is observed, so that each reward has its own discount."""
        return GAME_STEP

    async def select_option(self, bot: BotAI, obs: ControllerObservation) -> ControllerOutput:
        if self._waits_left and not obs.action_mask[0, 1:].any():
            self._waits_left -= 1
            return ControllerOutput(np.array([WAIT]))
        self.observation = encode_economy(obs.player_stats, obs.loops_left)[0]
        self.action_mask: np.ndarray = obs.action_mask[0]
        self._action: asyncio.Future[int] = self._loop.create_future()
        self._decision.set_result(None)
        return ControllerOutput(np.array([await self._action]))

    async def _play(self, seed: int) -> None:
        result = await game_runner.play_async(SimulatorBackend(self.map), HBot(self), seed)
        self._add_reward(result.loops, result.score)

    def _add_reward(self, game_loop: int, score: float) -> None:
        if game_loop > self.game_loop:
            self.rewards.append(score - self.score)
            self.game_loop, self.score = game_loop, score


class BotBatch:
    """A `GameBatch`. The last observation of an episode repeats that of its last decision."""

    def __init__(
        self,
        game_map: Map,
        num_envs: int,
        weights: str | Path | None,
        termination: Termination | None,
        options: Mapping[str, Any],
    ) -> None:
        if not isinstance(options, Mapping):
            raise HbotError(f"options must be a dict of hbot.Option by name, not {type(options).__name__}")
        names = {
            *match_option_names([spec.name for spec in game_map.options], options),
            *(spec.name for spec in game_map.options),
        }
        # The learner is the controller, so a random one is a placeholder.
        settings = {"controller": "random"} if len(names) > 1 else {}
        components = build_agent(game_map, options=options, weights=weights, settings=settings)
        if termination and all(isinstance(option, ScriptedOptionAdapter) for option in components.options):
            raise HbotError("termination has no effect: every option is scripted; remove it")
        self._map, self._components = game_map, components._replace(termination=termination)
        adapter = OptionSpaceAdapter(components.options)
        self.observation_space, self.action_space = adapter.observation_space, adapter.action_space
        self.action_names, self._num_envs = adapter.action_names, num_envs
        self._games: dict[int, _SteppedGame] = {}
        self._loop = asyncio.new_event_loop()
        self._finalizer = weakref.finalize(self, _close_loop, self._loop, self._games)

    @property
    def game_loops(self) -> np.ndarray:
        return self._gather(lambda game: game.game_loop)

    @property
    def terminated(self) -> np.ndarray:
        return self._gather(lambda game: game.task.done())

    @property
    def scores(self) -> np.ndarray:
        return self._gather(lambda game: int(game.score))

    def reset(self, env_indices: np.ndarray, seeds: Sequence[int]) -> None:
        for index, seed in zip(env_indices.tolist(), seeds, strict=True):
            if index in self._games:
                _run_until_complete(self._loop, _cancel_games([self._games[index]]))
            game = self._games[index] = _SteppedGame(self._map, _copy_scripted_options(self._components))
            game.start(self._loop, _to_protocol_seed(seed))
            _run_until_complete(self._loop, game.wait_for_decision())

    def observe(self) -> tuple[Any, np.ndarray]:
        return self._gather(lambda game: game.observation), self._gather(lambda game: game.action_mask)

    def step(self, actions: np.ndarray) -> np.ndarray:
        rewards_by_index = {}
        for index, game in self._games.items():
            if not game.task.done():
                game.send_action(int(actions[index]))
                _run_until_complete(self._loop, game.wait_for_decision())
                rewards_by_index[index] = game.rewards
        rewards = np.zeros((max(map(len, rewards_by_index.values()), default=0) + 1, self._num_envs))
        for index, game_rewards in rewards_by_index.items():
            rewards[: len(game_rewards), index] = game_rewards
        return rewards

    def get_units(self) -> NoReturn:
        raise HbotError("rendering is not available with options=; remove render_mode")

    def state_dict(self) -> NoReturn:
        raise HbotError("a game with options= runs python-sc2 code, whose state cannot be saved or restored")

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.state_dict()

    def close(self) -> None:
        self._finalizer()

    def _gather(self, get_value: Callable[[_SteppedGame], Any]) -> np.ndarray:
        return np.array([get_value(self._games[index]) for index in range(self._num_envs)])


def _copy_scripted_options(components: AgentComponents) -> AgentComponents:
    """No state of a user's option passes from one game to another."""
    options = [
        plugins.copy_instances(option) if isinstance(option, ScriptedOptionAdapter) else option
        for option in components.options
    ]
    return components._replace(options=options)


def _to_protocol_seed(seed: int) -> int:
    """The protocol's seeds have 32 bits, so a larger one maps into its training range."""
    range_size = bot_env.VALIDATION_SEEDS - bot_env.TRAINING_SEEDS
    return seed if seed < 2**32 else bot_env.TRAINING_SEEDS + seed % range_size


async def _cancel_games(games: list[_SteppedGame]) -> None:
    for game in games:
        game.task.cancel()
    await asyncio.gather(*(game.task for game in games), return_exceptions=True)


def _run_until_complete(loop: asyncio.AbstractEventLoop, coroutine: Any) -> None:
    with sc2_client.suppress_sc2_logging():
        if asyncio._get_running_loop() is None:
            loop.run_until_complete(coroutine)
        else:  # A notebook's own event loop occupies this thread.
            with ThreadPoolExecutor(1) as executor:
                executor.submit(loop.run_until_complete, coroutine).result()


def _close_loop(loop: asyncio.AbstractEventLoop, games: dict[int, _SteppedGame]) -> None:
    with closing(loop):
        _run_until_complete(loop, _cancel_games(list(games.values())))
