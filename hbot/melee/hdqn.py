"""hDQN on Melee: a state machine supplies a subgoal and a mask, and a Q-network acts within the mask."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from torch import Tensor, nn

from hbot import plugins
from hbot.agents.state_machine import State, StateMachine, StateMachineRunner
from hbot.errors import match_choice
from hbot.melee.army import ARMY_OPTIONS, GATHER
from hbot.melee.controller_policy import FEATURE_NAMES, HEAD_SIZES, encode_summaries
from hbot.melee.goals import COMPOSITIONS, INVESTMENTS
from hbot.melee.player import Decisions
from hbot.rl.dqn import ACTION_MASK_KEY, select_greedy_actions
from hbot.rl.policy import TensorDict, build_mlp
from hbot.rl.vector_env import ArrayDict

SUBGOAL_TIMEOUT_SECONDS = 45
HIDDEN_SIZE = 64

# Each takes the summaries at the subgoal's start and now. The subgoal is reached at a progress of 1.
SUBGOALS: dict[str, Callable[[np.record, np.record], float]] = {
    "GrowEconomy": lambda start, now: (now.workers - start.workers + 3 * (now.bases - start.bases)) / 4,
    "GrowArmy": lambda start, now: (now.strength - start.strength) / 400,
    "ScoutEnemy": lambda start, now: float(now.seconds_since_scout < now.seconds - start.seconds + 1),
    "RepelThreat": lambda start, now: float(now.threat == 0),
    "DestroyStructure": lambda start, now: (
        max(now.progress - start.progress, 0) * 2 + max(start.enemy_structures - now.enemy_structures, 0)
    ),
    "ReturnHome": lambda start, now: float(now.progress < 0.15),
}


def allow(
    investments: Sequence[str] = INVESTMENTS,
    compositions: Sequence[str] = COMPOSITIONS,
    options: Sequence[str] = ARMY_OPTIONS,
) -> np.ndarray:
    """Return the mask [investments, compositions, army options] of these choices."""
    mask = np.zeros(HEAD_SIZES, bool)
    axes = (
        (investments, INVESTMENTS, "investment"),
        (compositions, COMPOSITIONS, "composition"),
        (options, ARMY_OPTIONS, "army option"),
    )
    mask[
        np.ix_(
            *(
                [choices.index(match_choice(name, choices, noun)) for name in names]
                for names, choices, noun in axes
            )
        )
    ] = True
    return mask


def select_compositions(game: np.record) -> list[str]:
    return ["AntiAir"] if game.enemy_air_strength > game.enemy_strength / 4 + 50 else ["Heavy"]


def get_home_mask(game: np.record) -> np.ndarray:
    return allow(compositions=select_compositions(game), options=["Gather", "Retreat"])


def get_scout_mask(game: np.record) -> np.ndarray:
    return allow(compositions=select_compositions(game), options=["Gather", "Scout"])


def get_defense_mask(game: np.record) -> np.ndarray:
    return allow(["Balanced", "Army"], select_compositions(game), ["Gather", "Defend"])


def get_attack_mask(game: np.record) -> np.ndarray:
    return allow(["Economy", "Balanced"], select_compositions(game), ["Attack", "Harass"])


def is_threatened(game: np.record) -> bool:
    return game.threat > 0.2 * game.strength and game.progress < 0.7


def is_outmatched(game: np.record) -> bool:
    return game.progress > 0.15 and game.local_enemy_strength > 1.25 * game.local_strength


def needs_army(game: np.record) -> bool:
    return game.strength < max(game.enemy_strength - 300, 45 * (game.workers - 20))


def needs_scouting(game: np.record) -> bool:
    return game.seconds_since_scout > (110 if game.has_scouted else 45)


def can_attack(game: np.record) -> bool:
    return game.supply_used >= 170 or game.strength > max(2 * game.enemy_strength, 4000)


def has_lost_army(game: np.record) -> bool:
    return game.strength < game.enemy_strength / 2 or not game.strength


class MeleeStateMachine(StateMachine):
    """The view is a record of `GAME_SUMMARY`. The machine may change its state at every decision."""

    table = {
        "economy": State(
            "GrowEconomy",
            get_home_mask,
            unless={can_attack: "attack", needs_scouting: "scout", needs_army: "army"},
        ),
        "army": State("GrowArmy", get_home_mask, then="economy", unless={can_attack: "attack"}),
        "scout": State("ScoutEnemy", get_scout_mask, then="economy"),
        "attack": State("DestroyStructure", get_attack_mask, unless={has_lost_army: "regroup"}),
        "regroup": State("ReturnHome", get_home_mask, then="army"),
        "defend": State("RepelThreat", get_defense_mask, then="economy"),
    }
    anywhere = {is_threatened: "defend", is_outmatched: "regroup"}


class MeleeQNetwork(nn.Module):
    """The value of a joint action is the sum of a state value and one advantage for each of its choices."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = build_mlp(
            len(FEATURE_NAMES) + len(SUBGOALS) + 1, HIDDEN_SIZE, HIDDEN_SIZE, 1 + sum(HEAD_SIZES)
        )

    def forward(self, obs: TensorDict) -> Tensor:
        value, investment, composition, option = self.layers(obs["features"]).split([1, *HEAD_SIZES], 1)
        return (
            (value + investment)[:, :, None, None] + composition[:, None, :, None] + option[:, None, None]
        ).flatten(1)


class SubgoalStep(NamedTuple):
    obs: ArrayDict
    rewards: np.ndarray  # The progress of each game's previous subgoal since the last call.
    has_ended: np.ndarray  # That subgoal was reached, timed out or was replaced.


class HDQNController:
    def __init__(
        self, network: MeleeQNetwork, fsm: plugins.InstanceSource[StateMachine] | None = None
    ) -> None:
        machine = MeleeStateMachine() if fsm is None else plugins.resolve_instance(fsm, StateMachine, "fsm")
        self._network, self._runner = network, StateMachineRunner(machine, SUBGOALS, HEAD_SIZES)
        self.states: dict[int, str] = {}  # By env index, as are the next two.
        self._starts: dict[int, np.record] = {}
        self._progress: dict[int, float] = {}

    def decide(self, summaries: np.ndarray, option_mask: np.ndarray) -> Decisions:
        actions = select_greedy_actions(self._network, self.advance(summaries, option_mask).obs)
        states = [self.states[env_index] for env_index in summaries["env_index"].tolist()]
        return self.decode_actions(actions)._replace(states=states)

    def decode_actions(self, actions: np.ndarray) -> Decisions:
        return Decisions(np.stack(np.unravel_index(actions, HEAD_SIZES), 1))

    def advance(self, summaries: np.ndarray, option_mask: np.ndarray) -> SubgoalStep:
        runner, count = self._runner, len(summaries)
        rewards, has_ended = np.zeros(count), np.zeros(count, bool)
        masks, subgoal_features = (
            np.zeros((count, *HEAD_SIZES), bool),
            np.zeros((count, len(SUBGOALS) + 1), np.float32),
        )
        for row, game in enumerate(summaries.view(np.recarray)):
            env_index, state, progress = int(game.env_index), runner.initial_state, 0.0
            has_ended[row] = (
                env_index not in self.states or game.game_loop <= self._starts[env_index].game_loop
            )
            if not has_ended[row]:
                previous_state, start = self.states[env_index], self._starts[env_index]
                progress = float(np.clip(SUBGOALS[runner.get_subgoal(previous_state)](start, game), -1, 1))
                rewards[row], is_reached = progress - self._progress[env_index], progress >= 1
                state = runner.get_next_state(previous_state, game, is_reached)
                has_ended[row] = (
                    is_reached
                    or state != previous_state
                    or game.seconds > start.seconds + SUBGOAL_TIMEOUT_SECONDS
                )
            if has_ended[row]:
                self._starts[env_index], progress = game, 0.0
            self.states[env_index], self._progress[env_index] = state, progress
            mask = runner.compute_mask(state, game)
            masks[row] = mask & option_mask[row]
            if not masks[row].any():  # Gather can always start.
                masks[row, :, :, GATHER] = mask.any(2) | ~mask.any()
            (
                subgoal_features[row, list(SUBGOALS).index(runner.get_subgoal(state))],
                subgoal_features[row, -1],
            ) = 1, progress
        features = np.concatenate([encode_summaries(summaries, option_mask)["features"], subgoal_features], 1)
        return SubgoalStep(
            {"features": features, ACTION_MASK_KEY: masks.reshape(count, -1)}, rewards, has_ended
        )
