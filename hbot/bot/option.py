"""`hbot.Option`, and the adapter that runs one within the host bot's limits."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from sc2.bot_ai import BotAI
from sc2.game_data import Cost
from sc2.protocol import ProtocolError
from sc2.unit_command import UnitCommand

from hbot import plugins
from hbot.agents.options import OptionBase
from hbot.bot.full_game.api_ids import get_command_cost
from hbot.bot.observation_adapter import get_mineral_fields
from hbot.bot.scripted_options import get_scripted_option_path
from hbot.errors import HbotError
from hbot.game.maps import OptionSpec

if TYPE_CHECKING:
    from hbot.bot.full_game.macro_task import MacroTask

SCRIPTED = "scripted"  # Instead of a file, it names the bundled scripted option.


class Option(ABC):
    """An option in plain python-sc2 code. It is terminated after 100 steps if it never finishes."""

    channel: str | None = None  # Options on different channels run concurrently. None keeps the map's.
    task: "MacroTask"  # Set before each call, if it replaces an option of the Macro agent.

    def available(self, bot: BotAI) -> bool:
        """Return whether it may start now. A replacement is asked only where the original could start."""
        return True

    def start(self, bot: BotAI) -> None:  # noqa: B027
        """Called each time the controller selects it."""

    @abstractmethod
    async def step(self, bot: BotAI) -> bool:
        """Act for one step, and return True when done."""


OptionSource = plugins.InstanceSource[Option]


def create_option(name: str, source: OptionSource) -> Option:
    """`source` is an instance, a class, `FILE[:CLASS]` or the word `scripted`."""
    if isinstance(source, str | Path) and str(source).casefold() == SCRIPTED:
        source = get_scripted_option_path(name)
    option = plugins.resolve_instance(source, Option, f"option {name}")
    for method_name, is_async in (("available", False), ("start", False), ("step", True)):
        if inspect.iscoroutinefunction(getattr(option, method_name)) != is_async:
            syntax = "async def" if is_async else "def, without async"
            raise HbotError(f"{type(option).__name__}.{method_name} must be written with {syntax}")
    if not isinstance(option.channel, str | None):
        raise HbotError(
            f"{type(option).__name__}.channel must be a string or None, not {option.channel!r:.40}"
        )
    return option


class ScriptedOptionAdapter(OptionBase):
    def __init__(self, spec: OptionSpec, option: Option) -> None:
        super().__init__(replace(spec, channel=option.channel or spec.channel))
        self.option = option

    def is_available(self, bot: BotAI, reserved_tags: Collection[int], reserve: Cost) -> bool:
        with self._guard_user_code(bot, reserved_tags, reserve):
            return bool(self.option.available(bot))

    async def step(
        self, bot: BotAI, reserved_tags: Collection[int], reserve: Cost, is_first_step: bool
    ) -> bool:
        with self._guard_user_code(bot, reserved_tags, reserve):
            if is_first_step:
                self.option.start(bot)
            return bool(await self.option.step(bot))

    @contextmanager
    def _guard_user_code(self, bot: BotAI, reserved_tags: Collection[int], reserve: Cost) -> Iterator[None]:
        try:
            with _restrict_resources(bot, reserved_tags, reserve), _hide_mineral_walls(bot):
                yield
        except Exception as error:
            if isinstance(error, ProtocolError) and error.is_game_over_error:
                raise
            user_class = type(getattr(self.option, "wrapped", self.option))
            raise plugins.wrap_user_error(error, user_class, f"option {self.spec.name}") from error


@contextmanager
def _hide_mineral_walls(bot: BotAI) -> Iterator[None]:
    mineral_field, bot.mineral_field = bot.mineral_field, get_mineral_fields(bot)
    try:
        yield
    finally:
        bot.mineral_field = mineral_field


@contextmanager
def _restrict_resources(bot: BotAI, reserved_tags: Collection[int], reserve: Cost) -> Iterator[None]:
    """Hide the reserved workers and resources, and afterwards drop any command that uses them anyway."""
    if not reserved_tags and not reserve:
        yield
        return
    workers, resources, first_action = bot.workers, Cost(bot.minerals, bot.vespene), len(bot.actions)
    budget = Cost(max(bot.minerals - reserve.minerals, 0), max(bot.vespene - reserve.vespene, 0))
    bot.workers, bot.minerals, bot.vespene = (
        workers.tags_not_in(reserved_tags),
        budget.minerals,
        budget.vespene,
    )
    try:
        yield
    finally:
        allowed_commands: list[UnitCommand] = []
        for command in bot.actions[first_action:]:
            cost = get_command_cost(command)
            is_affordable = cost.minerals <= budget.minerals and cost.vespene <= budget.vespene
            if is_affordable and command.unit.tag not in reserved_tags:
                allowed_commands.append(command)
                budget, resources = budget - cost, resources - cost
        bot.actions[first_action:] = allowed_commands
        bot.workers, bot.minerals, bot.vespene = workers, resources.minerals, resources.vespene
