"""Runs scripted options instead of the macro's own, or beside them."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
from sc2.bot_ai import BotAI
from sc2.game_data import Cost

from hbot.agents.channel_rules import MAX_STEPS
from hbot.bot.full_game.macro_task import MacroTask
from hbot.bot.option import SCRIPTED, OptionSource, ScriptedOptionAdapter, create_option
from hbot.bot.scripted_options import get_macro_option_path
from hbot.errors import HbotError
from hbot.game.duel import RACES
from hbot.game.maps import OptionSpec
from hbot.macro.catalog import FAMILIES, Catalog, get_catalog
from hbot.macro.observation import MacroObservation
from hbot.macro.player import RETRY_LOOPS


@cache
def get_family_by_name() -> dict[str, str]:
    """Return the family of every race's options. A family's name stands for all of its options."""
    options = [option for race in RACES for option in get_catalog(race).options[1:]]
    return {family: family for family in FAMILIES} | {option.name: option.family for option in options}


def create_adapters(sources: Mapping[str, OptionSource]) -> dict[str, ScriptedOptionAdapter]:
    adapters = {}
    for name, source in sources.items():
        if str(source).casefold() == SCRIPTED and name in get_family_by_name():
            source = get_macro_option_path(get_family_by_name()[name])
        option = create_option(name, source)
        if option.channel is not None:
            raise HbotError(
                f"option {name} sets channel={option.channel!r}, and the macro has one; remove it"
            )
        adapters[name] = ScriptedOptionAdapter(OptionSpec(name, (), 0), option)
    return adapters


class OptionOverrides:
    """For one game. Options with new names follow those of the catalog."""

    def __init__(self, catalog: Catalog, adapters: Mapping[str, ScriptedOptionAdapter]) -> None:
        self._catalog_size = len(catalog.options)
        new_names = [name for name in adapters if name not in get_family_by_name()]
        self.names: Sequence[str] = [*catalog.names, *new_names]
        families = [*(option.family for option in catalog.options), *new_names]
        self.adapters = {
            index: adapter
            for index, (name, family) in enumerate(zip(self.names, families, strict=True))
            if (adapter := adapters.get(name) or adapters.get(family))
        }
        self.step_counts: dict[int, int] = {}  # By running option.
        self._retry_loops = np.zeros(len(self.names), int)

    def restrict_masks(self, bot: BotAI, obs: MacroObservation) -> list[int]:
        """Remove the unavailable options from the masks of `obs`, and return the available new options."""
        running_adapters, new_options = [self.adapters[option] for option in self.step_counts], []
        for option, adapter in self.adapters.items():
            is_new = option >= self._catalog_size
            if not is_new and not obs.is_selectable[0, option]:
                continue
            is_available = (
                adapter not in running_adapters and self._retry_loops[option] <= bot.state.game_loop
            )
            if is_available and (is_new or obs.can_start[0, option]):
                is_available = adapter.is_available(bot, *self._prepare_call(bot, obs, option))
            if is_new:
                new_options += [option] if is_available else []
            elif not is_available:
                obs.is_selectable[0, option] = obs.can_start[0, option] = False
        return new_options

    async def step_option(self, bot: BotAI, obs: MacroObservation, option: int) -> None:
        """Start `option`, or continue it."""
        step_count, action_count = self.step_counts.pop(option, 0), len(bot.actions)
        is_done = await self.adapters[option].step(
            bot, *self._prepare_call(bot, obs, option), step_count == 0
        )
        if not is_done and step_count + 1 < MAX_STEPS:
            self.step_counts[option] = step_count + 1
        elif len(bot.actions) == action_count and not step_count:
            self._retry_loops[option] = bot.state.game_loop + RETRY_LOOPS
        elif option >= self._catalog_size:  # No observation tells that it has acted in this step.
            self._retry_loops[option] = bot.state.game_loop + 1

    def _prepare_call(self, bot: BotAI, obs: MacroObservation, option: int) -> tuple[set[int], Cost]:
        """Set the option's task, and return the tags and the resources that it must not use."""
        if option < self._catalog_size:
            self.adapters[option].option.task = MacroTask(bot, obs, option)
        units, player = obs.view.units, obs.view.players[0]
        reserve = Cost(bot.minerals - int(player["minerals"]), bot.vespene - int(player["vespene"]))
        return set(units["tag"][units["is_reserved"] != 0].tolist()), reserve
