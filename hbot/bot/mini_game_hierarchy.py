"""The plug-in of the agents that a map's `options` define."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from s2clientprotocol import score_pb2
from sc2.bot_ai import BotAI
from sc2.data import Race
from sc2.game_data import Cost

from hbot.agents.controllers import ControllerOutput
from hbot.agents.hdqn.agent import Subgoal
from hbot.agents.option_executor import NO_CHANNEL, OptionExecutor
from hbot.bot.action_tracker import ActionTracker
from hbot.bot.agent_factory import AgentComponents, build_agent
from hbot.bot.controller import call_controller
from hbot.bot.full_game.bot_view import BotView
from hbot.bot.hierarchy import Hierarchy
from hbot.bot.observation_adapter import BotObservation, is_ladder_map
from hbot.bot.option import ScriptedOptionAdapter
from hbot.bot.playable_area import mask_placement_grid
from hbot.bot.threads import limit_torch_threads
from hbot.encoders.controller_observation import WAIT, ControllerObservation
from hbot.game import maps
from hbot.game.observation import GAME_STEP, get_crop_origin
from hbot.macro.placement import get_layout
from hbot.macro.placement.geometry import Box, expand_box, get_area_box
from hbot.macro.placement.ramp import list_wall_boxes
from hbot.replay.recorder import current_recorder

WORKER_OPTIONS = ("AssignSCV", "GatherGas")
ENV_INDICES = np.zeros(1, np.intp)  # Playing is the batch of one.
UNTIMED_FRACTION_LEFT = 0.4  # Of the map's time limit, reported as left in a game that has no limit.


class MiniGameHierarchy(Hierarchy):
    required_race = Race.Terran

    def __init__(self, game_map: maps.Map, components: AgentComponents) -> None:
        super().__init__(game_map)
        self.components, self.agent_name = components, components.agent
        self.uses_python_sc2 = components.uses_python_sc2
        self.worker_options = [name for name in self._list_option_names() if name in WORKER_OPTIONS]
        self._last_step_loop = 0
        self._acting_channels: list[int] = []  # Those that issued a command in the last step.
        self._scripted_options = {
            action: option
            for action, option in enumerate(components.options, 1)
            if isinstance(option, ScriptedOptionAdapter)
        }

    @classmethod
    def _create(cls, game_map: maps.Map, agent: str, **arguments: Any) -> Self:
        return cls(game_map, build_agent(game_map, agent, **arguments))

    def _list_option_names(self) -> list[str]:
        return [option.spec.name for option in self.components.options]

    def _is_due(self, bot: BotAI) -> bool:
        return bot.state.game_loop >= self._due_loop and not self._tracker.has_pending_purchase(bot)

    async def _act(self, bot: BotAI, allowed_tags: set[int] | None, reserve: Cost) -> None:
        self._reserved_tags, self._reserve = set(bot.unit_tags_received_action), reserve
        if allowed_tags is not None:
            self._reserved_tags |= bot.units.tags - allowed_tags
        reserved_boxes = [get_area_box((x, y), size) for x, y, size in self._reserved_areas]
        with mask_placement_grid(bot, [*reserved_boxes, *self._wall_boxes]):
            await self._step_channels(bot)

    async def _step_channels(self, bot: BotAI) -> None:
        game_loop, executor = bot.state.game_loop, self._executor
        if self._tracker.expire_pending():
            for channel in self._acting_channels:
                executor.start_cooldown(ENV_INDICES, channel, self._last_step_loop)
        first_action, game_loops = len(bot.actions), np.array([game_loop])

        observation = self._observe(bot)
        while (channels := executor.find_free_channels(ENV_INDICES, game_loops))[0] != NO_CHANNEL:
            output = await self.select_option(bot, self._observe_controller(bot, observation))
            executor.start_options(ENV_INDICES, channels, output.actions, game_loops)
            self._record_decision(game_loop, int(channels[0]), output)

        self._acting_channels = []
        for channel in np.flatnonzero(executor.running_actions[0] != WAIT).tolist():
            action_count = len(bot.actions)
            # A new observation subtracts what the earlier channels have spent.
            await self._step_channel(
                bot, self._observe(bot) if self._acting_channels else observation, channel
            )
            self._acting_channels += [channel] * (len(bot.actions) > action_count)
        self._tracker.track_actions(bot.actions[first_action:], game_loop)
        self._last_step_loop = game_loop
        self._due_loop = game_loop + GAME_STEP * int(executor.get_steps_until_due(ENV_INDICES, game_loops)[0])

    async def select_option(self, bot: BotAI, obs: ControllerObservation) -> ControllerOutput:
        """Query the controller. Training overrides this, to play many games under one learner."""
        output = ControllerOutput(np.array([WAIT]))
        names = np.array([None, *obs.option_names])

        def select_default(available: list[str]) -> str | None:
            nonlocal output
            action_mask = obs.action_mask & [name is None or name in available for name in names]
            output = self._query_controller(replace(obs, action_mask=action_mask))
            return names[output.actions[0]]

        if self.components.user_controller is None:
            return self._query_controller(obs)
        if available := names[obs.action_mask[0]][1:].tolist():
            name = call_controller(self.components.user_controller, bot, available, select_default)
            if name != names[output.actions[0]]:
                return ControllerOutput(np.flatnonzero(names == name))
        return output

    def _query_controller(self, obs: ControllerObservation) -> ControllerOutput:
        with limit_torch_threads():
            return self._executor.query_controller(self.components.controller, obs)

    def _start_game(self, bot: BotAI, seed: int) -> None:
        components, self._wall_boxes = self.components, _list_wall_boxes(bot)
        self._executor = OptionExecutor(
            components.options,
            [seed],
            np.random.default_rng(seed),
            components.termination,
            components.controller,
        )
        self._tracker, self._last_step_loop = ActionTracker(), 0
        self._acting_channels = []
        if recorder := current_recorder.get():
            recorder.record_options(
                [
                    (option.spec.name, isinstance(option, ScriptedOptionAdapter))
                    for option in components.options
                ],
                self._executor.channel_names if any(self._executor.channel_names) else (),
            )

    def _observe(self, bot: BotAI) -> BotObservation:
        blocked_placements = self._tracker.get_blocked_placements(bot.state.game_loop)
        return BotObservation(
            bot,
            self._reserved_tags,
            self._reserve.minerals,
            blocked_placements,
            self.map,
            self._executor.reserves_gas_workers,
        )

    def _observe_controller(self, bot: BotAI, observation: BotObservation) -> ControllerObservation:
        obs = self._executor.observe(observation, np.array([self._get_loops_left(bot)]))
        if self._disabled_names:
            obs.action_mask[0, 1:] &= [name not in self._disabled_names for name in obs.option_names]
        for action, option in self._scripted_options.items():
            if obs.action_mask[0, action]:
                reserved_tags = self._get_unavailable_tags(observation, obs.channels[0])
                obs.action_mask[0, action] = option.is_available(bot, reserved_tags, self._reserve)
        return obs

    async def _step_channel(self, bot: BotAI, observation: BotObservation, channel: int) -> None:
        executor, first_action = self._executor, len(bot.actions)
        option = self.components.options[executor.running_actions[0, channel] - 1]
        if isinstance(option, ScriptedOptionAdapter):
            reserved_tags, is_first_step = (
                self._get_unavailable_tags(observation, channel),
                executor.step_counts[0, channel] == 0,
            )
            is_done = await option.step(bot, reserved_tags, self._reserve, is_first_step)
            tags = np.array([action.unit.tag for action in bot.actions[first_action:]], np.int64)
            executor.ownership.claim_units(0, channel, tags)
            executor.record_step(
                ENV_INDICES, channel, np.array([bot.state.game_loop]), len(tags) > 0, is_done
            )
            return
        with limit_torch_threads():
            self._tracker.send_actions(bot, executor.step_channel(observation, ENV_INDICES, channel))
        if isinstance(option, Subgoal) and (recorder := current_recorder.get()):
            left, bottom = (int(get_crop_origin(axis)) for axis in observation.main_base_position)
            recorder.record_mask(option.last_masks[0], left, bottom, channel)

    def _get_unavailable_tags(self, observation: BotObservation, channel: int) -> set[int]:
        """Return the units that a scripted option on `channel` must not command."""
        claimed_tags = self._executor.ownership.get_other_claims(channel)["tag"].tolist()
        worker_tags = observation.reserved_gas_worker_tags | observation.enclosed_worker_tags
        return self._reserved_tags | worker_tags | set(claimed_tags)

    def _get_loops_left(self, bot: BotAI) -> float:
        """The controller stops investing near the time limit, which a ladder game does not have."""
        loops_left = self.map.max_game_loops - bot.state.game_loop
        is_untimed = loops_left < 0 or bot.state.observation.score.score_type == score_pb2.Score.Melee
        return max(loops_left, UNTIMED_FRACTION_LEFT * self.map.max_game_loops) if is_untimed else loops_left

    def _record_decision(self, game_loop: int, channel: int, output: ControllerOutput) -> None:
        if not (recorder := current_recorder.get()):
            return
        decision_info: dict[str, Any] = {}
        if output.probabilities is not None:
            decision_info["probabilities"] = [round(value, 3) for value in output.probabilities[0].tolist()]
        if output.values is not None:
            decision_info["value"] = round(float(output.values[0]), 2)
        if output.fsm_states is not None:
            decision_info["state"] = output.fsm_states[0]
        recorder.record_decision(game_loop, int(output.actions[0]), channel, **decision_info)


def _list_wall_boxes(bot: BotAI) -> list[Box]:
    """Return the ramp wall's positions, which are the host bot's, with the space to walk around them."""
    if not is_ladder_map(bot) or bot.game_info.player_start_location is None:
        return []
    wall = get_layout(BotView(bot), 0).get_wall("Terran")
    return [expand_box(box, 1) for box in list_wall_boxes(wall)]
