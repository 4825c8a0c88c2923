"""The environments on which Melee's controller trains. One step is one decision."""

import copy
from dataclasses import dataclass, replace

import numpy as np

from hbot.config import check_range
from hbot.envs.melee_games import GameSetup, MeleeGames, Opponent, Perturbation
from hbot.envs.option_vector_env import sample_training_seeds
from hbot.game.duel import RACES
from hbot.game.maps import MAX_LOOPS, Map
from hbot.game.observation import GAME_STEP
from hbot.melee import unit_properties as properties
from hbot.melee.agents import MeleeAgent
from hbot.melee.controller_policy import (
    HEAD_SIZES,
    LearnedController,
    MeleeControllerPolicy,
    encode_summaries,
)
from hbot.melee.hdqn import HDQNController
from hbot.melee.micro.scripted import AUTOMATIC, MOST_DANGEROUS, WEAKEST
from hbot.melee.opponents.build_orders import load_bundled_opponent
from hbot.melee.player import Decisions
from hbot.melee.scripted_controller import ScriptedController
from hbot.rl.actor_critic import TEACHER_KEY
from hbot.rl.vector_env import ArrayDict, StepResult
from hbot.sim.simulator import Simulator

DECISIVE_RATIO = 3.5  # A game is decided once one player's units and structures cost this many times more.
POTENTIAL_SCALE = 0.8  # Of the logarithm of that ratio.
MIN_PRIORITY = 0.1
DEVIATION_PROBABILITY, DEVIATION_END_PROBABILITY = 0.012, 0.15  # Per decision and head, in demonstrations.
_ASSET_COSTS = properties.COST[:, None] * np.column_stack(
    [properties.IS_ARMY, properties.IS_WORKER, properties.IS_STRUCTURE]
)


@dataclass(frozen=True)
class LeagueSettings:
    max_game_loops: int = 24_000  # A longer training game counts as a tie.
    self_play_probability: float = 0.25  # That a game is against a checkpoint instead of a build order.
    checkpoint_interval: int = 150  # In finished games of one worker.
    pool_size: int = 8
    value_spread: float = 0.1  # The maximum relative change of a unit's health, speed and damage.
    max_latency_loops: int = 16

    def __post_init__(self) -> None:
        check_range(self, 1, MAX_LOOPS, "max_game_loops", "checkpoint_interval", "pool_size")
        check_range(self, 0, 1, "self_play_probability")
        check_range(self, 0, 0.5, "value_spread")
        check_range(self, 0, 96, "max_latency_loops")


@dataclass
class _Entry:
    """An opponent and its record against the learner. The prior is one win in two games."""

    opponent: Opponent
    win_count: float = 1
    game_count: int = 2


class OpponentPool:
    """Prioritized fictitious self-play: an opponent is sampled by how often it has beaten the learner."""

    def __init__(self, settings: LeagueSettings, rng: np.random.Generator) -> None:
        self._settings, self._rng = settings, rng
        self.scripted = [
            _Entry(opponent._replace(build_orders=(build_order,)))
            for opponent in (load_bundled_opponent(race, "Hard") for race in RACES)
            for build_order in opponent.build_orders
        ]
        self.checkpoints: list[_Entry] = []

    def add_checkpoint(self, agent: MeleeAgent) -> None:
        if len(self.checkpoints) == self._settings.pool_size:
            self.checkpoints.pop(
                int(np.argmin([entry.win_count / entry.game_count for entry in self.checkpoints]))
            )
        self.checkpoints.append(_Entry(agent))

    def sample_entry(self) -> _Entry:
        is_self_play = self.checkpoints and self._rng.random() < self._settings.self_play_probability
        entries = self.checkpoints if is_self_play else self.scripted
        priorities = np.array([entry.win_count / entry.game_count + MIN_PRIORITY for entry in entries])
        return entries[self._rng.choice(len(entries), p=priorities / priorities.sum())]


def measure_assets(simulator: Simulator) -> np.ndarray:
    """Return the true cost [B, player, 3] of each player's army, workers and structures."""
    slots = slice(simulator.states["slot_limit"].max())
    is_owner = simulator.states["units"]["owner"][:, None, slots] == np.array([[1], [2]])
    return is_owner @ _ASSET_COSTS[simulator.states["unit_types"][:, slots]]


def judge_games(simulator: Simulator) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each game is over or decided, and its outcome for player 1: 1, -1, or 0 for a tie."""
    own, enemy = measure_assets(simulator).sum(2).T
    outcomes = (own > DECISIVE_RATIO * enemy).astype(float) - (enemy > DECISIVE_RATIO * own)
    outcomes = np.select([simulator.winners == 1, simulator.winners == 2], [1, -1], outcomes)
    return simulator.terminated | (outcomes != 0), outcomes


class _League:
    """Games that restart when they are decided, each with new terrain, a new opponent and a perturbation."""

    def __init__(
        self,
        game_map: Map,
        agent: MeleeAgent,
        settings: LeagueSettings,
        num_envs: int,
        rng: np.random.Generator,
    ) -> None:
        self._map, self._settings, self._rng = (
            replace(game_map, max_duel_loops=settings.max_game_loops),
            settings,
            rng,
        )
        self.pool, self._entries = OpponentPool(settings, rng), dict[int, _Entry]()
        self.games = MeleeGames(agent, [self._sample_setup(env_index) for env_index in range(num_envs)])
        self.finished_count = 0

    def observe(self) -> tuple[np.ndarray, np.ndarray]:
        return self.games.observe(self.games.simulator.all_env_indices)

    def step(self, decisions: Decisions) -> tuple[np.ndarray, np.ndarray]:
        """Return `judge_games` from before the restarts."""
        self.games.step(decisions)
        done, outcomes = judge_games(self.games.simulator)
        for env_index in np.flatnonzero(done).tolist():
            entry = self._entries[env_index]
            entry.win_count, entry.game_count = (
                entry.win_count + (1 - outcomes[env_index]) / 2,
                entry.game_count + 1,
            )
            self.games.restart_game(env_index, self._sample_setup(env_index))
            self.finished_count += 1
        return done, outcomes

    def _sample_setup(self, env_index: int) -> GameSetup:
        rng, settings = self._rng, self._settings
        entry = self._entries[env_index] = self.pool.sample_entry()
        perturbation = Perturbation(
            rng.uniform(0, settings.value_spread),
            int(rng.choice([MOST_DANGEROUS, WEAKEST, AUTOMATIC])),
            GAME_STEP * int(rng.integers(settings.max_latency_loops // GAME_STEP + 1)),
        )
        return GameSetup(self._map, int(sample_training_seeds(1, rng)[0]), entry.opponent, perturbation)


class MeleeControllerEnv:
    """The reward is the outcome, with potential-based shaping by the ratio of the players' assets.

    With `has_teacher`, the scripted controller labels every decision and plays too, with random deviations.
    """

    def __init__(
        self,
        game_map: Map,
        agent: MeleeAgent,
        settings: LeagueSettings,
        gamma: float,
        has_teacher: bool,
        num_envs: int,
        rng: np.random.Generator,
    ) -> None:
        self._league, self._agent = _League(game_map, agent, settings, num_envs, rng), agent
        self._settings, self._gamma, self._rng = settings, gamma, rng
        self._teacher = ScriptedController() if has_teacher else None
        self._deviations = np.full((num_envs, len(HEAD_SIZES)), -1)
        self._policy: MeleeControllerPolicy | None = None
        self._next_checkpoint_count = 0
        self._obs = self._build_observation()

    def attach_policy(self, policy: MeleeControllerPolicy) -> None:
        """A worker passes the policy that it trains, of which the pool takes copies."""
        self._policy = None if self._teacher else policy

    def observe(self) -> ArrayDict:
        return self._obs

    def step(self, actions: np.ndarray) -> StepResult:
        league, potentials = self._league, self._obs["potential"]
        if self._policy and league.finished_count >= self._next_checkpoint_count:
            self._next_checkpoint_count += self._settings.checkpoint_interval
            league.pool.add_checkpoint(
                self._agent._replace(controller=LearnedController(copy.deepcopy(self._policy)))
            )
        done, outcomes = league.step(Decisions(self._deviate_from_teacher() if self._teacher else actions))
        self._obs = self._build_observation()
        rewards = np.where(done, outcomes, self._gamma * self._obs["potential"]) - potentials
        return StepResult(
            rewards[None], np.ones(len(done), int), done, (100.0 * (outcomes[done] > 0)).tolist()
        )

    def _deviate_from_teacher(self) -> np.ndarray:
        samples, choices = (
            self._rng.random(self._deviations.shape),
            self._rng.integers(HEAD_SIZES, size=self._deviations.shape),
        )
        self._deviations = np.select(
            [samples < DEVIATION_PROBABILITY, samples > 1 - DEVIATION_END_PROBABILITY],
            [choices, -1],
            self._deviations,
        )
        return np.where(self._deviations < 0, self._obs[TEACHER_KEY], self._deviations)

    def _build_observation(self) -> ArrayDict:
        summaries, option_mask = self._league.observe()
        assets = measure_assets(self._league.games.simulator)
        log_ratios = np.log((assets[:, 0] + 500) / (assets[:, 1] + 500))
        own, enemy = assets.sum(2).T
        potentials = (POTENTIAL_SCALE * np.log((own + 1) / (enemy + 1))).clip(-1, 1).astype(np.float32)
        true_state = np.column_stack([assets.reshape(-1, 6) / 4000, log_ratios, potentials]).astype(
            np.float32
        )
        obs = encode_summaries(summaries, option_mask) | {"true_state": true_state, "potential": potentials}
        if self._teacher:
            obs[TEACHER_KEY] = self._teacher.decide(summaries, option_mask).actions
        return obs


class MeleeSubgoalEnv:
    """For hDQN: an episode is one subgoal, and the reward is the progress toward it."""

    def __init__(
        self,
        game_map: Map,
        agent: MeleeAgent,
        controller: HDQNController,
        settings: LeagueSettings,
        num_envs: int,
        rng: np.random.Generator,
    ) -> None:
        self._league, self._controller = _League(game_map, agent, settings, num_envs, rng), controller
        self._obs = controller.advance(*self._league.observe()).obs

    def observe(self) -> ArrayDict:
        return self._obs

    def step(self, actions: np.ndarray) -> StepResult:
        done, outcomes = self._league.step(self._controller.decode_actions(actions))
        self._obs, rewards, has_ended = self._controller.advance(*self._league.observe())
        return StepResult(
            rewards[None], np.ones(len(done), int), has_ended, (100.0 * (outcomes[done] > 0)).tolist()
        )


def validate_agent(game_map: Map, agent: MeleeAgent, seeds: range, settings: LeagueSettings) -> float:
    """Return the percentage of wins against the `Hard` build orders in turn. Decided games end early."""
    game_map = replace(game_map, max_duel_loops=settings.max_game_loops)
    entries = OpponentPool(settings, np.random.default_rng(0)).scripted
    games = MeleeGames(
        agent,
        [
            GameSetup(game_map, seed, entries[index % len(entries)].opponent)
            for index, seed in enumerate(seeds)
        ],
    )
    done, outcomes = judge_games(games.simulator)
    while not done.all():
        games.step(agent.controller.decide(*games.observe(np.flatnonzero(~done))))
        done, outcomes = judge_games(games.simulator)
    return 100 * float((outcomes > 0).mean())
