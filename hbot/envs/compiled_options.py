"""The fast route of `OptionVectorEnv`: kernels run the options and the waits between two decisions."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import Any, Self

import numpy as np
from torch import nn

from hbot.agents.channel_rules import WAIT_STEPS
from hbot.agents.option_executor import OptionExecutor
from hbot.agents.options import LearnedOption
from hbot.agents.termination import OrderGiven, Timeout
from hbot.encoders.crop import CROP, CROP_AREA
from hbot.envs import option_kernels as kernels
from hbot.envs.agent_simulator import AgentSimulator
from hbot.envs.compilation import compile_function
from hbot.game.observation import ACTION
from hbot.game.player_stats import PLAYER_STATS
from hbot.policies.option_policy import ScoringPolicy

_STAT_NAMES = PLAYER_STATS.names or ()


class CompiledOptions:
    """Copies the options' weights when it is created. The per-game state stays in the executor."""

    @classmethod
    def create(cls, simulator: AgentSimulator, executor: OptionExecutor) -> Self | None:
        """Return None unless every option is a default economy option, on one channel, with a step limit."""
        is_supported = (
            len(executor.channel_names) == 1
            and type(executor.termination) in (OrderGiven, Timeout)
            and all(
                type(option) is LearnedOption
                and type(option.policy) is ScoringPolicy
                and not option.policy.is_stochastic
                for option in executor.options
            )
        )
        return cls(simulator, executor) if is_supported and executor.options else None

    def __init__(self, simulator: AgentSimulator, executor: OptionExecutor) -> None:
        self._simulator, self._executor, num_envs = simulator, executor, len(simulator.states)
        rule: Any = executor.termination
        settings = np.array(
            [(rule.steps, rule.ends_at_order, executor.reserves_gas_workers)], kernels.SETTINGS
        )
        self._options, *network_tables = _create_tables(executor.options)
        self._constants = self._options, *network_tables, settings, executor.has_cooldown
        self._stat_values = simulator.player_stats.view(np.float32).reshape(num_envs, -1)
        self._schedule = np.zeros((len(kernels.SCHEDULE_ROWS), num_envs), np.int64)
        self._round_rewards = np.zeros((WAIT_STEPS, num_envs))
        self._crops, self._scratch = np.zeros(num_envs, CROP), np.zeros(1, kernels.SCRATCH)
        self._actions = np.zeros(num_envs, ACTION)

    def get_action_mask(self) -> np.ndarray:
        masks = np.empty(self._executor.cooldown_end_loops.shape, bool)
        compile_function(kernels.write_action_masks)(
            self._options,
            self._simulator.player_stats,
            self._stat_values,
            self._executor.cooldown_end_loops,
            masks,
        )
        return masks

    def run(
        self, actions: np.ndarray | None, max_waits: int, rewards: np.ndarray, step_counts: np.ndarray
    ) -> None:
        """Run any `actions`, then wait up to `max_waits` times while no option is available.

        Each step's reward is added to `rewards` [steps, B] at the game's entry of `step_counts`.
        """
        simulator, executor, schedule = self._simulator, self._executor, self._schedule
        schedule[kernels.REQUESTED_ACTIONS] = kernels.NO_ACTION if actions is None else actions
        schedule[kernels.WAITS_LEFT], schedule[kernels.LOOP_COUNTS] = max_waits, 0
        schedule[kernels.PENDING_GAMES], pending_count = simulator.all_env_indices, len(step_counts)
        schedule_games, loop_counts = compile_function(kernels.schedule_games), schedule[kernels.LOOP_COUNTS]
        while True:
            stats, units = simulator.get_economy_view()
            pending_count, acting_count = schedule_games(
                self._options,
                stats,
                self._stat_values,
                executor.cooldown_end_loops,
                executor.channels,
                simulator.terminated,
                schedule,
                pending_count,
                self._round_rewards,
                rewards,
                step_counts,
            )
            if not pending_count:
                return
            if acting_count:
                self._step_options(schedule[kernels.ACTING_GAMES, :acting_count], stats, units)
            simulator.advance_into(
                schedule[kernels.PENDING_GAMES, :pending_count], loop_counts, self._round_rewards
            )

    def _step_options(self, env_indices: np.ndarray, stats: np.ndarray, units: np.ndarray) -> None:
        simulator, executor = self._simulator, self._executor
        action_count = compile_function(kernels.step_options)(
            *self._constants,
            executor.cooldown_end_loops,
            executor.channels,
            stats,
            self._crops,
            env_indices,
            units,
            simulator.get_terrain_grid(env_indices).reshape(-1, CROP_AREA),
            self._scratch,
            self._actions,
        )
        if action_count:
            simulator.apply_actions(self._actions[:action_count])


def _create_tables(options: Sequence[Any]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the `options`, `heads` and `layers` of `option_kernels.step_options`."""
    option_table, heads, layers = np.zeros(len(options), kernels.OPTION), list[tuple[Any, ...]](), []
    for row, option in zip(option_table, options, strict=True):
        orders, columns = option.spec.orders, list(map(_STAT_NAMES.index, set(option.spec.initiation_any)))
        row["ability"], row["first_head"], row["head_count"] = orders[0].ability, len(heads), len(orders)
        row["initiation_count"], row["initiation_columns"][: len(columns)] = len(columns), columns
        for order, head in zip(orders, option.policy.heads, strict=True):
            heads.append((*astuple(order), head.logit_bias.item()))
            layers.append([_copy_layers(head.actors), _copy_layers(head.targets)])
    return option_table, np.array(heads, kernels.ORDER_HEAD), np.array(layers)


def _copy_layers(scorer: nn.Sequential | None) -> np.ndarray:
    layers = np.zeros(3, kernels.LAYER)
    if scorer is not None:
        linear_modules = [module for module in scorer if isinstance(module, nn.Linear)]
        for layer, module in zip(layers, linear_modules, strict=True):
            layer["weight"][: module.out_features, : module.in_features] = module.weight.numpy(force=True)
            layer["bias"][: module.out_features] = module.bias.numpy(force=True)
    return layers
