"""The goal-conditioned macro inside a python-sc2 bot."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from sc2.bot_ai import BotAI
from sc2.data import Race
from sc2.game_data import Cost

from hbot import plugins
from hbot.bot.agent_factory import match_option_names
from hbot.bot.controller import ControllerSource, call_controller, create_controller, overrides_selection
from hbot.bot.full_game import commands
from hbot.bot.full_game.api_ids import get_api_ids
from hbot.bot.full_game.bot_view import BotView
from hbot.bot.full_game.command_tracker import CommandTracker
from hbot.bot.full_game.option_overrides import OptionOverrides, create_adapters, get_family_by_name
from hbot.bot.hierarchy import Hierarchy
from hbot.bot.option import OptionSource
from hbot.bot.threads import limit_torch_threads
from hbot.errors import HbotError, match_choice
from hbot.game.duel import RACES
from hbot.game.maps import Map
from hbot.game.tables import flags
from hbot.macro import agents
from hbot.macro.catalog import WAIT, WORKER_FAMILIES
from hbot.macro.goal import Goal, resolve_goal
from hbot.macro.observation import MacroObservation
from hbot.macro.player import MAX_COMMANDS_PER_STEP, STEP_LOOPS, MacroPlayer, create_rng
from hbot.replay.recorder import current_recorder


class MacroHierarchy(Hierarchy):
    """The race, and so the networks, are known only at the first step."""

    worker_options = WORKER_FAMILIES
    _unused_arguments: Sequence[str] = ("fsm", "policy", "encoder", "settings")

    def __init__(
        self,
        game_map: Map,
        agent: str,
        options: Mapping[str, OptionSource] | None,
        controller: ControllerSource | None,
        weights: str | Path | None,
    ) -> None:
        super().__init__(game_map)
        self.agent_name = match_choice(agent, agents.AGENTS, "agent")
        if weights is not None and self.agent_name == agents.SCRIPTED:
            raise HbotError("the scripted agent has no learned part to take weights; remove them")
        # A user's file may call os.chdir when it is imported, so paths are resolved before any import.
        self._weights = None if weights is None else Path(weights).expanduser().absolute()
        controller = plugins.resolve_source(controller)
        sources = {name: plugins.resolve_source(source) for name, source in (options or {}).items()}
        sources = match_option_names(get_family_by_name() if sources else (), sources)
        self._user_controller = None if controller is None else create_controller(controller)
        for name in sources:
            if name not in get_family_by_name() and not overrides_selection(self._user_controller):
                raise HbotError(
                    f"unknown option {name!r}, which no controller can select; "
                    "choose one from `hbot options list`, or add a --controller that selects it"
                )
        self._adapters = create_adapters(sources)
        self.uses_python_sc2 = bool(self._adapters or self._user_controller)
        self._goal: Goal | None = None
        self._race: str | None = None

    @classmethod
    def _create(cls, game_map: Map, agent: str, **arguments: Any) -> Self:
        for name in cls._unused_arguments:
            if arguments.pop(name):
                raise HbotError(f"{name} has no effect on the {game_map.name} agent; remove it")
        return cls(game_map, agent, **arguments)

    @property
    def goal(self) -> Goal | None:
        return self._goal

    @goal.setter
    def goal(self, goal: Goal | str | Path) -> None:
        goal = resolve_goal(goal)
        if goal != self._goal:
            self._goal, self.goal_loop, self.is_goal_reached = goal, None, False

    def _list_option_names(self) -> Sequence[str]:
        return [*get_family_by_name(), *self._adapters]

    def _start_game(self, bot: BotAI, seed: int) -> None:
        race = bot.race.name
        if race not in RACES:
            raise HbotError(f"the {self.map.name} agent plays Terran, Zerg or Protoss, and the bot is {race}")
        if race != self._race:
            with limit_torch_threads():
                self._agent = self._load_agent(race)
        self._player, self._seeds = self._create_player(BotView(bot), seed), np.array([seed])
        self._race, self._tracker = race, CommandTracker(self._player)
        self._overrides = OptionOverrides(self._player.catalog, self._adapters)
        self.goal_loop, self.is_goal_reached = None, False
        self._applied_area_count, self._applied_disabled_names, self._last_choice = 0, set[str](), WAIT
        is_random = any(
            player.id == bot.player_id and player.race == Race.Random for player in bot.game_info.players
        )
        for name, adapter in self._adapters.items():
            if not is_random and adapter not in self._overrides.adapters.values():
                raise HbotError(f"option {name} has no effect for {race}; remove it")
        self._record_options()

    def _load_agent(self, race: str) -> agents.MacroAgent:
        return agents.load_macro_agent(race, self.agent_name, self._weights)

    def _create_player(self, view: BotView, seed: int) -> MacroPlayer:
        if self._goal is None:
            raise HbotError(
                "the Macro agent has no goal; set hierarchy.goal = hbot.Goal(...) before its first step"
            )
        player = MacroPlayer(self._agent.race, 1, self._agent.select_candidates)
        player.start_game(view, 0, self._goal)
        return player

    def _is_due(self, bot: BotAI) -> bool:
        self._tracker.record_observation(bot.state.game_loop)
        return bot.state.game_loop >= self._due_loop

    async def _act(self, bot: BotAI, allowed_tags: set[int] | None, reserve: Cost) -> None:
        # A host with short steps gets a step's commands over several calls, which bounds the time of each.
        limit = max(MAX_COMMANDS_PER_STEP * min(bot.client.game_step, STEP_LOOPS) // STEP_LOOPS, 1)
        view = self._create_view(bot, allowed_tags, reserve)
        command_count = await self._step_macro(bot, view, limit)
        has_more = limit == command_count < MAX_COMMANDS_PER_STEP
        self._due_loop = bot.state.game_loop + (1 if has_more else STEP_LOOPS)

    def _create_view(self, bot: BotAI, allowed_tags: set[int] | None, reserve: Cost) -> BotView:
        """Return a view with the host's commands of this step and its limits, and the commands in flight."""
        view, ids = BotView(bot), get_api_ids()
        units, player = view.units, view.players[0]
        for command in commands.parse_commands(view, bot.actions):
            if ids.is_purchase(command.ability) or ids.ability_data["energy"][command.ability]:
                self._tracker.apply_command(view, command)
        # A host may also lower its own counters, to set resources aside.
        player["minerals"] = min(player["minerals"], bot.minerals) - reserve.minerals
        player["vespene"] = min(player["vespene"], bot.vespene) - reserve.vespene
        self._tracker.update_view(view)
        reserved_tags = bot.unit_tags_received_action
        if allowed_tags is not None:
            is_mobile = ids.type_data["flags"][units["unit_type"]] & (flags.STRUCTURE | flags.LARVA) == 0
            reserved_tags = reserved_tags | set(units["tag"][is_mobile].tolist()) - allowed_tags
        units["is_reserved"][
            [view.index_by_tag[tag] for tag in reserved_tags if tag in view.index_by_tag]
        ] = 1
        return view

    async def _step_macro(self, bot: BotAI, view: BotView, limit: int = MAX_COMMANDS_PER_STEP) -> int:
        """Start at most `limit` options, and return their count."""
        self._apply_host_settings(view)
        overrides, obs = self._overrides, self._observe(view)
        self.is_goal_reached = bool(obs.is_reached[0])
        if self.is_goal_reached and self.goal_loop is None:
            self.goal_loop = view.game_loop
        for option in list(overrides.step_counts):
            await self._run_option(bot, view, obs, option)
            obs = self._observe(view)
        for command_index in range(limit):
            obs = self._observe(view) if command_index else obs
            option = self._select_option(bot, obs, command_index)
            can_start = option >= obs.can_start.shape[1] or obs.can_start[0, option]
            if can_start or (command_index == 0 and option != self._last_choice):
                self._record_decision(view.game_loop, option)
            if not can_start:
                return command_index
            await self._run_option(bot, view, obs, option)
        return limit

    def _apply_host_settings(self, view: BotView) -> None:
        player = self._player
        if self._goal is not None and self._goal is not player.memory.goals[0]:
            player.set_goal(0, self._goal)
        if self._disabled_names != self._applied_disabled_names:
            self._applied_disabled_names = set(self._disabled_names)
            race_names = {name for option in player.catalog.options for name in (option.name, option.family)}
            player.disable_options(self._disabled_names & race_names)
        placer = player.memory.placers[0]
        for x, y, size in list(self._reserved_areas)[self._applied_area_count :]:
            placer.reserve_area((x, y), size)
        self._applied_area_count = len(self._reserved_areas)
        for unit_type, x, y in view.queued_sites:
            placer.block_position(x, y, view.game_loop + 1, unit_type)
        if recorder := current_recorder.get():
            recorder.record_goal(view.game_loop, player.memory.goals[0].describe())

    def _observe(self, view: BotView) -> MacroObservation:
        return self._player.observe(view)

    def _select_option(self, bot: BotAI, obs: MacroObservation, command_index: int) -> int:
        """Return an index into `_overrides.names`. An option that cannot start yet is being saved for."""
        names, new_options = self._overrides.names, self._overrides.restrict_masks(bot, obs)
        default_option = WAIT

        def select_default(available: Sequence[str] | None = None) -> str | None:
            nonlocal default_option
            masks = obs.is_selectable, obs.can_start
            if available is not None:
                is_allowed = ~obs.can_start | [name in available for name in obs.catalog.names]
                obs.is_selectable, obs.can_start = (mask & is_allowed for mask in masks)
            with limit_torch_threads():
                rng = create_rng(obs, self._seeds, command_index)
                default_option = int(self._agent.controller.select_options(obs, rng)[0])
            obs.is_selectable, obs.can_start = masks
            return names[default_option] if obs.can_start[0, default_option] else None

        if self._user_controller is None:
            if obs.can_start.any():
                select_default()
            return default_option
        available = [names[option] for option in (*obs.can_start[0].nonzero()[0], *new_options)]
        if not (available := [name for name in available if name not in self._disabled_names]):
            return WAIT
        if name := call_controller(self._user_controller, bot, available, select_default):
            return names.index(name)
        return WAIT if obs.can_start[0, default_option] else default_option

    async def _run_option(self, bot: BotAI, view: BotView, obs: MacroObservation, option: int) -> None:
        first_action = len(bot.actions)
        if option in self._overrides.adapters:
            await self._overrides.step_option(bot, obs, option)
        else:
            with limit_torch_threads():
                commands.send_actions(bot, view, self._player.create_actions(obs, np.array([option])))
        for command in commands.parse_commands(view, bot.actions[first_action:]):
            self._tracker.track_command(view, command, option)
            self._player.memory.has_built_gas[0] |= option == self._player.catalog.gas

    def _record_options(self) -> None:
        if recorder := current_recorder.get():
            recorder.record_options(self._describe_options())

    def _describe_options(self) -> list[tuple[str, bool]]:
        """Return each option's name, and whether it is scripted."""
        is_scripted = self.agent_name == agents.SCRIPTED
        names = enumerate(self._overrides.names[1:], 1)
        return [(name, is_scripted or index in self._overrides.adapters) for index, name in names]

    def _record_decision(self, game_loop: int, option: int) -> None:
        self._last_choice = option
        if recorder := current_recorder.get():
            recorder.record_decision(game_loop, option)
