"""hDQN on the option executor: a state machine selects subgoals, options that share a network."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from torch import nn

from hbot import file_io, plugins
from hbot.agents.controllers import BatchedController, ControllerOutput
from hbot.agents.hdqn.intrinsic_reward import compute_intrinsic_reward
from hbot.agents.hdqn.views import MASK_SHAPE, Base, Status
from hbot.agents.options import BatchedOption
from hbot.agents.state_machine import StateMachine, StateMachineRunner
from hbot.encoders.action_builder import MAX_ORDERS, AutoregressiveActionBuilder
from hbot.encoders.controller_observation import WAIT, ControllerObservation
from hbot.encoders.economy_features import encode_economy
from hbot.encoders.observation_batch import ObservationBatch
from hbot.errors import HbotError
from hbot.game.maps import OptionSpec
from hbot.rl.dqn import ACTION_MASK_KEY, select_greedy_actions
from hbot.rl.sampling import RandomSource
from hbot.rl.vector_env import ArrayDict

NAME = "hdqn"
WAIT_SUBGOAL = "Wait"  # The subgoal of a state that issues no command.
FSM_STATE_KEY, SUBGOAL_REACHED_KEY = "fsm_state", "subgoal_reached"
NOT_STARTED = -1
StateMachineSource = plugins.InstanceSource[StateMachine] | None


class StateMachineController(BatchedController):
    """A game waits while the subgoal of its state is unavailable."""

    option_names: list[str]

    def __init__(self, source: StateMachineSource, specs: Sequence[OptionSpec]) -> None:
        if len(specs) > MAX_ORDERS:
            raise HbotError(f"hdqn supports {MAX_ORDERS} options, but the map has {len(specs)}; remove some")
        if any(spec.is_per_unit for spec in specs):
            raise HbotError("hdqn commands SCVs and buildings, not marines; use --agent options")
        if len({spec.channel for spec in specs}) > 1:
            raise HbotError("hdqn runs one subgoal at a time; remove the map's channels")
        self.specs, self._subgoals = specs, [WAIT_SUBGOAL, *(spec.name for spec in specs)]
        source = source or file_io.get_bundled_directory("options") / "marine_machine.py"
        self._machine = StateMachineRunner(
            plugins.resolve_instance(source, StateMachine, "fsm"), self._subgoals, MASK_SHAPE
        )
        self._state_names = list(self._machine.table)
        self._first_state_by_subgoal = {
            row.subgoal: state_name for state_name, row in reversed(list(self._machine.table.items()))
        }
        self.option_names = [spec.name for spec in specs if spec.name in self._first_state_by_subgoal]

    def get_initial_state(self, num_envs: int) -> ArrayDict:
        return {FSM_STATE_KEY: np.full(num_envs, NOT_STARTED), SUBGOAL_REACHED_KEY: np.zeros(num_envs, bool)}

    def select_options(
        self, obs: ControllerObservation, state: ArrayDict, rng: RandomSource
    ) -> ControllerOutput:
        machine, env_indices, state_names = self._machine, np.arange(len(obs.action_mask)), []
        is_subgoal_channel = obs.channels == 0  # Any other channel has only options that a user added.
        for index, action_mask in enumerate(obs.action_mask[:, : len(self._subgoals)].tolist()):
            status = Status(
                obs.player_stats[index],
                obs.loops_left[index],
                dict(zip(self._subgoals, action_mask, strict=True)),
            )
            state_name = machine.initial_state
            if (state_index := state[FSM_STATE_KEY][index]) != NOT_STARTED:
                state_name = machine.get_next_state(
                    self._state_names[state_index], status, state[SUBGOAL_REACHED_KEY][index]
                )
            if machine.get_subgoal(state_name) == WAIT_SUBGOAL:  # Leaving a wait state takes no time.
                state_name = machine.get_next_state(state_name, status, is_reached=False)
            state_names.append(state_name)
        actions = np.array(
            [self._subgoals.index(machine.get_subgoal(state_name)) for state_name in state_names]
        )
        is_available = obs.action_mask[env_indices, actions]
        state[FSM_STATE_KEY][is_subgoal_channel] = list(
            map(self._state_names.index, compress(state_names, is_subgoal_channel))
        )
        state[SUBGOAL_REACHED_KEY][is_subgoal_channel] = is_available[is_subgoal_channel]
        return ControllerOutput(np.where(is_available, actions, WAIT), fsm_states=state_names)

    def compute_masks(self, batch: ObservationBatch, goals: np.ndarray, state: ArrayDict) -> np.ndarray:
        """A subgoal that the machine did not select itself gets the mask of its first state in the table."""
        masks, state_indices = (
            np.zeros((len(batch), *MASK_SHAPE), bool),
            state[FSM_STATE_KEY][batch.env_indices],
        )
        for row, (state_index, goal) in enumerate(zip(state_indices.tolist(), goals.tolist(), strict=True)):
            subgoal, state_name = self.specs[goal].name, self._state_names[state_index]
            is_current = state_index != NOT_STARTED and self._machine.get_subgoal(state_name) == subgoal
            if mask_state := state_name if is_current else self._first_state_by_subgoal.get(subgoal):
                masks[row] = self._machine.compute_mask(mask_state, Base(batch, row))
        return masks

    def create_action_builder(
        self, batch: ObservationBatch, goals: np.ndarray, masks: np.ndarray
    ) -> AutoregressiveActionBuilder:
        return AutoregressiveActionBuilder(batch, [spec.orders[0] for spec in self.specs], goals, masks)


class Subgoal(BatchedOption):
    """The shared Q-network, conditioned on one subgoal."""

    def __init__(self, goal: int, machine: StateMachineController, network: nn.Module) -> None:
        super().__init__(machine.specs[goal])
        self._goal, self._machine, self._network = goal, machine, network
        self.last_masks = np.zeros((0, *MASK_SHAPE), bool)  # For the replay.

    def get_initiation_mask(self, player_stats: np.ndarray) -> np.ndarray:
        return super().get_initiation_mask(player_stats) & (self.spec.name in self._machine.option_names)

    def get_initial_state(self, num_envs: int) -> ArrayDict:
        return self._machine.get_initial_state(num_envs)

    def select_actions(self, batch: ObservationBatch, state: ArrayDict, rng: RandomSource) -> np.ndarray:
        goals = np.full(len(batch), self._goal)
        self.last_masks = self._machine.compute_masks(batch, goals, state)
        builder = self._machine.create_action_builder(batch, goals, self.last_masks)
        while not builder.done:
            builder.select_candidates(select_greedy_actions(self._network, builder.observe()))
        state[SUBGOAL_REACHED_KEY][batch.env_indices] = compute_intrinsic_reward(builder)[0]
        return builder.decode_actions()


class MetaController(BatchedController):
    """Selects subgoals with a learned Q-network. The state machine then only supplies their masks."""

    option_names: list[str]

    def __init__(self, network: nn.Module, specs: Sequence[OptionSpec]) -> None:
        self._network, self.option_names = network, [spec.name for spec in specs]

    def select_options(
        self, obs: ControllerObservation, state: ArrayDict, rng: RandomSource
    ) -> ControllerOutput:
        features, action_mask = (
            encode_economy(obs.player_stats, obs.loops_left),
            obs.action_mask[:, : 1 + len(self.option_names)],
        )
        return ControllerOutput(
            select_greedy_actions(self._network, {"features": features, ACTION_MASK_KEY: action_mask})
        )


def create_subgoals(machine: StateMachineController, network: nn.Module) -> list[Subgoal]:
    return [Subgoal(goal, machine, network) for goal in range(len(machine.specs))]
