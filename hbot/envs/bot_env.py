"""The controller's decisions in python-sc2 games: with scripted options, or on the real game."""

import asyncio
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sc2.bot_ai import BotAI

from hbot import plugins
from hbot.agents.controllers import ControllerOutput
from hbot.bot.mini_game_hierarchy import MiniGameHierarchy
from hbot.bot.option import Option
from hbot.bot.standalone_bot import HBot
from hbot.encoders.controller_codec import ControllerCodec
from hbot.encoders.controller_observation import WAIT, ControllerObservation
from hbot.game import maps
from hbot.game.observation import GAME_STEP
from hbot.launcher import backends, game_runner, sc2_client
from hbot.rl.vector_env import ArrayDict, StepResult

# The protocol's seeds have 32 bits. A user's seeds are below both ranges.
TRAINING_SEEDS, VALIDATION_SEEDS = (1 << 31) + (1 << 24), 3 << 30


class BotEnvConfig(NamedTuple):
    map: Path
    backend: str
    weights: Path
    option_overrides: Mapping[str, Any]
    termination: str

    def load_hierarchy[Loaded: MiniGameHierarchy](self, hierarchy_class: type[Loaded]) -> Loaded:
        """Load the options. The caller supplies the controller, so a random one is a placeholder."""
        options, settings = plugins.copy_instances(dict(self.option_overrides)), {"controller": "random"}
        if any(spec.name not in self.option_overrides for spec in maps.load_map(self.map).options):
            settings["termination"] = self.termination
            return hierarchy_class.load(self.map, options=options, weights=self.weights, settings=settings)
        return hierarchy_class.load(self.map, options=options, settings=settings)

    def find_backend(self) -> backends.Backend:
        return backends.find_backend(self.map, self.backend)


class _DecisionRequest(NamedTuple):
    obs: ArrayDict
    total_loops: int  # Over all games of this agent.
    total_score: float
    episode_scores: list[float]  # Of the games that ended since the last request.


class _RemoteControlledAgent(MiniGameHierarchy):
    """Plays games in sequence, and requests from the learner each decision with several legal actions."""

    codec: ControllerCodec
    request_queue: asyncio.Queue[_DecisionRequest | Exception]
    action_queue: asyncio.Queue[int]

    async def play_games(
        self, backend: backends.Backend, option_overrides: Mapping[str, Any], rng: np.random.Generator
    ) -> None:
        self._total_loops, self._total_score, self._episode_scores = 0, 0.0, list[float]()
        try:
            while True:
                for adapter in self._scripted_options.values():
                    if isinstance(instance := option_overrides.get(adapter.spec.name), Option):
                        adapter.option = plugins.copy_instances(instance)
                seed = int(rng.integers(TRAINING_SEEDS, VALIDATION_SEEDS))
                result = await game_runner.play_async(backend, HBot(self), seed)
                self._total_loops += result.loops
                self._total_score += result.score
                self._episode_scores.append(result.score)
        except Exception as error:
            self.request_queue.put_nowait(error)

    async def select_option(self, bot: BotAI, obs: ControllerObservation) -> ControllerOutput:
        if bot.state.game_loop > 0 and not obs.action_mask[0, 1:].any():
            return ControllerOutput(np.array([WAIT]))
        episode_scores, self._episode_scores = self._episode_scores, []
        total_loops, total_score = (
            self._total_loops + bot.state.game_loop,
            self._total_score + bot.state.score.score,
        )
        self.request_queue.put_nowait(
            _DecisionRequest(self.codec.encode_observation(obs), total_loops, total_score, episode_scores)
        )
        return ControllerOutput(
            self.codec.decode_actions(np.array([await self.action_queue.get()]), obs.option_names)
        )


class BotEnv:
    def __init__(
        self, config: BotEnvConfig, codec: ControllerCodec, num_envs: int, rng: np.random.Generator
    ) -> None:
        self._exit_stack = ExitStack()
        self._exit_stack.enter_context(sc2_client.suppress_sc2_logging())
        self._event_loop = self._exit_stack.enter_context(asyncio.Runner()).get_loop()
        self._agents = [config.load_hierarchy(_RemoteControlledAgent) for _ in range(num_envs)]
        for agent in self._agents:
            agent.codec, agent.request_queue, agent.action_queue = codec, asyncio.Queue(), asyncio.Queue()
        # The event loop keeps only weak references to its tasks.
        self._tasks = [
            self._event_loop.create_task(
                agent.play_games(config.find_backend(), config.option_overrides, rng)
            )
            for agent in self._agents
        ]
        self._requests: list[_DecisionRequest] = []

    def observe(self) -> ArrayDict:
        self._requests = self._requests or self._wait_for_requests()
        return {
            key: np.concatenate([request.obs[key] for request in self._requests])
            for key in self._requests[0].obs
        }

    def step(self, actions: np.ndarray) -> StepResult:
        for agent, action in zip(self._agents, actions.tolist(), strict=True):
            agent.action_queue.put_nowait(action)
        previous_requests, self._requests = self._requests, self._wait_for_requests()
        pairs = list(zip(previous_requests, self._requests, strict=True))
        return StepResult(
            rewards=np.array([[current.total_score - previous.total_score for previous, current in pairs]]),
            durations=np.array(
                [(current.total_loops - previous.total_loops) // GAME_STEP for previous, current in pairs]
            ),
            done=np.array([bool(request.episode_scores) for request in self._requests]),
            episode_scores=[score for request in self._requests for score in request.episode_scores],
        )

    def close(self) -> None:
        self._exit_stack.close()

    def _wait_for_requests(self) -> list[_DecisionRequest]:
        requests = []
        for agent in self._agents:
            request = self._event_loop.run_until_complete(agent.request_queue.get())
            if isinstance(request, Exception):
                raise request
            requests.append(request)
        return requests
