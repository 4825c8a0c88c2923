"""The loop that runs options on their channels, for hundreds of games in training or one in a bot."""

import copy
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from hbot.agents import channel_rules
from hbot.agents.controllers import BatchedController, ControllerOutput
from hbot.agents.options import BatchedOption, OptionBase
from hbot.agents.termination import OrderGiven, RunningOption, Termination
from hbot.agents.unit_ownership import RestrictedObservation, UnitOwnership
from hbot.encoders.action_masks import concatenate_actions
from hbot.encoders.controller_observation import WAIT, ControllerObservation
from hbot.encoders.gas_workers import manages_gas
from hbot.encoders.observation_batch import ObservationBatch
from hbot.game import ability_types, unit_types
from hbot.game.observation import Observation
from hbot.game.player_stats import PLAYER_STATS
from hbot.rl.sampling import CounterRng

NO_CHANNEL = -1
_SAVED_ATTRIBUTES = ("channels", "cooldown_end_loops", "ownership", "state", "_initial_stats", "_seeds")


class OptionExecutor:
    """Owns all per-game state of an agent: the running options, the recurrent state and the seeds."""

    def __init__(
        self,
        options: Sequence[OptionBase],
        seeds: Sequence[int] | np.ndarray,
        rng: np.random.Generator,
        termination: Termination | None = None,
        controller: BatchedController | None = None,
    ) -> None:
        """`rng` is for `termination`. Controllers and options sample from each game's entry of `seeds`."""
        self.options, self._rng, self.termination = options, rng, termination or OrderGiven()
        self.option_names = tuple(option.spec.name for option in options)
        self.channel_names = tuple(dict.fromkeys(option.spec.channel for option in options)) or ("",)
        self.reserves_gas_workers = not manages_gas(option.spec for option in options)
        self.ownership = UnitOwnership()
        self._channel_masks = np.array(
            [[True, *(option.spec.channel == name for option in options)] for name in self.channel_names]
        )
        self._seeds = np.array(seeds, np.uint64)
        # A per-unit option repeats no order that its units already have, so a step without one is normal.
        channel_sizes = Counter(option.spec.channel for option in options)
        specs = [option.spec for option in options]
        self.has_cooldown = np.array(
            [False, *(channel_sizes[spec.channel] > 1 and not spec.is_per_unit for spec in specs)]
        )

        self.channels = np.zeros((len(seeds), len(self.channel_names)), channel_rules.CHANNEL)
        self.cooldown_end_loops = np.zeros((len(seeds), 1 + len(options)))
        self._initial_stats = np.zeros(self.channels.shape[::-1], PLAYER_STATS)

        owners: list[OptionBase | BatchedController] = [*options, *([controller] if controller else [])]
        self._initial_state = {
            key: array for owner in owners for key, array in owner.get_initial_state(1).items()
        }
        self.state = {key: array.repeat(len(seeds), 0) for key, array in self._initial_state.items()}

    @property
    def running_actions(self) -> np.ndarray:
        return self.channels["running_action"]

    @property
    def previous_actions(self) -> np.ndarray:
        return self.channels["previous_action"]

    @property
    def step_counts(self) -> np.ndarray:
        return self.channels["step_count"]

    def reset(self, env_indices: np.ndarray, seeds: Sequence[int] | np.ndarray) -> None:
        self._seeds[env_indices] = seeds
        self.channels[env_indices] = self.cooldown_end_loops[env_indices] = 0
        self.ownership.release_units(self.running_actions != WAIT)
        for key, array in self.state.items():
            array[env_indices] = self._initial_state[key]

    def state_dict(self) -> dict[str, Any]:
        """Return a copy of everything that later steps depend on."""
        state = {name: getattr(self, name) for name in _SAVED_ATTRIBUTES}
        return copy.deepcopy(state | {"rng": self._rng.bit_generator.state})

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self).update({name: copy.deepcopy(state[name]) for name in _SAVED_ATTRIBUTES})
        self._rng.bit_generator.state = state["rng"]

    def find_free_channels(self, env_indices: np.ndarray, game_loops: np.ndarray) -> np.ndarray:
        """Return each game's first channel that needs a decision, or `NO_CHANNEL`."""
        channels = np.full(len(env_indices), NO_CHANNEL)
        for channel in reversed(range(len(self.channel_names))):  # numpy reduces a short axis slowly.
            channels[channel_rules.is_free(self.channels, (env_indices, channel), game_loops)] = channel
        return channels

    def get_steps_until_due(self, env_indices: np.ndarray, game_loops: np.ndarray) -> np.ndarray:
        due_loops = self.channels["due_loop"][env_indices].min(1)
        return channel_rules.get_steps_until(due_loops, game_loops).astype(np.int64)

    def get_action_mask(
        self, env_indices: np.ndarray, channels: np.ndarray, player_stats: np.ndarray
    ) -> np.ndarray:
        """Return [B, 1 + options]: `WAIT`, and the options of `channels` that may start."""
        mask = self._channel_masks.take(channels, 0) & (
            self.cooldown_end_loops.take(env_indices, 0) <= player_stats["loop"][:, None]
        )
        for action, option in enumerate(self.options, 1):
            mask[:, action] &= option.get_initiation_mask(player_stats)
        return mask

    def observe(
        self, observation: Observation, loops_left: np.ndarray, action_mask: np.ndarray | None = None
    ) -> ControllerObservation:
        """Build the controller's input for every game's first free channel. The caller may have its mask."""
        env_indices = np.arange(len(self._seeds))
        batch = ObservationBatch(observation, env_indices, self.reserves_gas_workers)
        player_stats = batch.player_stats[:, 0]
        channels = self.find_free_channels(env_indices, player_stats["loop"])
        if action_mask is None:
            action_mask = self.get_action_mask(env_indices, channels, player_stats)
        return ControllerObservation(
            batch=batch,
            loops_left=loops_left,
            option_names=self.option_names,
            channel_names=self.channel_names,
            channels=channels,
            action_mask=action_mask,
            previous_actions=self.previous_actions[env_indices, channels],
            running_actions=self.running_actions.copy(),
        )

    def query_controller(self, controller: BatchedController, obs: ControllerObservation) -> ControllerOutput:
        counters = obs.player_stats["loop"].astype(np.int64) * len(self.channel_names) + obs.channels
        return controller.select_options(obs, self.state, CounterRng(self._seeds, counters, stream=0))

    def start_options(
        self, env_indices: np.ndarray, channels: np.ndarray, actions: np.ndarray | int, game_loops: np.ndarray
    ) -> None:
        self.ownership.release_units(self.running_actions != WAIT)
        channel_rules.start_option(self.channels, (env_indices, channels), actions, game_loops)

    def step_options(self, observation: Observation, env_indices: np.ndarray) -> np.ndarray:
        """Step the running option of every channel in turn, and return their rows of `ACTION`."""
        actions = self.step_channel(observation, env_indices, 0)
        for channel in range(1, len(self.channel_names)):
            costs = unit_types.MINERAL_COST[ability_types.PRODUCT[actions["ability"]]]
            spent_minerals = np.bincount(actions["env_index"], costs, len(self._seeds))
            actions = concatenate_actions(
                [actions, self.step_channel(observation, env_indices, channel, spent_minerals)]
            )
        return actions

    def step_channel(
        self,
        observation: Observation,
        env_indices: np.ndarray,
        channel: int,
        spent_minerals: np.ndarray | int = 0,
    ) -> np.ndarray:
        """`spent_minerals` is what earlier channels spent in this step, if `observation` does not show it."""
        running_actions, actions = self.running_actions[env_indices, channel], []
        if len(self.channel_names) > 1:
            observation = RestrictedObservation(
                observation, self.ownership.get_other_claims(channel), spent_minerals
            )
        for action in (1 + np.bincount(running_actions)[1:].nonzero()[0]).tolist():
            option = self.options[action - 1]
            assert isinstance(option, BatchedOption)
            batch = ObservationBatch(
                observation, env_indices[running_actions == action], self.reserves_gas_workers
            )
            actions.append(self._step_option(option, batch, channel, stream=action))
        return concatenate_actions(actions)

    def record_step(
        self,
        env_indices: np.ndarray,
        channel: int,
        game_loops: np.ndarray,
        has_ordered: np.ndarray | bool,
        is_terminated: np.ndarray | bool,
    ) -> None:
        was_idle = channel_rules.record_step(
            self.channels, (env_indices, channel), game_loops, has_ordered, is_terminated
        )
        if was_idle.any():
            self.start_cooldown(env_indices[was_idle], channel, game_loops[was_idle])

    def start_cooldown(self, env_indices: np.ndarray, channel: int, game_loops: np.ndarray | int) -> None:
        channel_rules.start_cooldown(
            self.channels, (env_indices, channel), game_loops, self.has_cooldown, self.cooldown_end_loops
        )

    def _step_option(
        self, option: BatchedOption, batch: ObservationBatch, channel: int, stream: int
    ) -> np.ndarray:
        env_indices, player_stats = batch.env_indices, batch.player_stats[:, 0]
        actions = option.select_actions(
            batch, self.state, CounterRng(self._seeds[env_indices], player_stats["loop"], stream)
        )
        if len(self.channel_names) > 1:
            self.ownership.claim_units(actions["env_index"], channel, actions["unit"])
        has_ordered = np.bincount(actions["env_index"], minlength=len(self._seeds))[env_indices] > 0
        step_counts, initial_stats = self.step_counts[env_indices, channel] + 1, self._initial_stats[channel]
        initial_stats.put(env_indices[step_counts == 1], player_stats.compress(step_counts == 1))
        running = RunningOption(
            option.spec.name,
            step_counts,
            has_ordered,
            player_stats,
            initial_stats.take(env_indices),
            option.predict_values,
            option.get_initiation_mask,
        )
        is_terminated = self.termination.ends(running, self._rng)
        self.record_step(env_indices, channel, player_stats["loop"], has_ordered, is_terminated)
        return actions
