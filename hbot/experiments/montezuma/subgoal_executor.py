"""Runs a state machine's subgoals in one emulator, for both training and evaluation."""

import numpy as np

from hbot import plugins
from hbot.agents.state_machine import StateMachine, StateMachineRunner
from hbot.envs.montezuma.ale_env import NO_OP, SCREEN_SHAPE, VISIBLE_ROWS, AtariEnv, downsample
from hbot.envs.montezuma.view import DYING_MODES, MODE_ADDRESS, ROOM_ADDRESS, View
from hbot.errors import HbotError
from hbot.experiments.montezuma.background_model import BackgroundModel
from hbot.experiments.montezuma.default_state_machine import DefaultStateMachine
from hbot.experiments.montezuma.intrinsic_reward import SUBGOALS, IntrinsicReward, SubgoalStatus
from hbot.experiments.montezuma.settings import AgentSettings, HierarchySettings, IntrinsicRewardSettings
from hbot.rl.vector_env import ArrayDict


def load_state_machine(agent_settings: AgentSettings, spec: str | None) -> StateMachineRunner | None:
    """Load the state machine that `spec` names, or the default one. Return None for a flat agent."""
    if isinstance(agent_settings, HierarchySettings):
        return StateMachineRunner(
            DefaultStateMachine() if spec is None else plugins.load_instance(spec, StateMachine),
            SUBGOALS,
            SCREEN_SHAPE,
        )
    if spec is not None:
        raise HbotError("only hdqn and hdqn-cts have a state machine; choose one with --agent, or drop --fsm")
    return None


class SubgoalExecutor:
    """Call `step` until the subgoal ends, and then start the next one."""

    def __init__(self, env: AtariEnv, machine: StateMachineRunner, settings: IntrinsicRewardSettings) -> None:
        self.env, self._machine, self._settings = env, machine, settings
        self.start_subgoal(machine.initial_state, arrived=True)

    def start_subgoal(self, state: str, arrived: bool) -> None:
        self.state, self.view = state, View(self.env.get_ram(), self.env.score, arrived)
        self.mask = self._machine.compute_mask(state, self.view)
        self.downsampled_mask = (
            downsample(self.mask[VISIBLE_ROWS] * np.uint8(255), *self.env.frames.shape[1:]) > 0
        )
        self._intrinsic_reward = IntrinsicReward(
            self._machine.get_subgoal(state), self.mask, self.view, self._settings
        )

    def step(self, action: int) -> tuple[SubgoalStatus, float]:
        self.env.step(action)
        ram = self.env.get_ram()
        self.view = View(ram, self.env.score, self.env.died or ram[ROOM_ADDRESS] != self.view.room)
        status, reward = self._intrinsic_reward.evaluate_step(self.view, self.env.died)
        return (
            SubgoalStatus.TIMED_OUT if status is SubgoalStatus.RUNNING and self.env.is_done else status,
            reward,
        )

    def start_next_subgoal(self, status: SubgoalStatus) -> bool:
        """Start the next subgoal. Return False if the game is over or its last subgoal is reached."""
        if self.env.died:
            self._skip_death_animation()
        is_reached = status is SubgoalStatus.REACHED
        view = View(self.env.get_ram(), self.env.score, self.view.arrived)
        next_state = self._machine.get_next_state(self.state, view, is_reached)
        if self.env.is_done or (is_reached and next_state == self.state):
            return False
        self.start_subgoal(next_state, view.arrived)
        return True

    def _skip_death_animation(self) -> None:
        """Actions have no effect until the respawn, and the state machine needs the respawn position."""
        while self.env.get_ram()[MODE_ADDRESS] in DYING_MODES and not self.env.is_done:
            self.env.step(NO_OP)
        self.env.frames[:] = self.env.frames[-1]


def build_observation(executors: list[SubgoalExecutor], background_model: BackgroundModel) -> ArrayDict:
    """Return the controller's observation."""
    obs = background_model.observe(np.stack([executor.env.frames for executor in executors]))
    return obs | {"mask": np.stack([executor.downsampled_mask for executor in executors])}
