"""Checking a scripted option for contract violations that raise no exception and only lower the score."""

from sc2.bot_ai import BotAI

from hbot.agents.channel_rules import MAX_STEPS
from hbot.bot.full_game.macro_task import MacroTask
from hbot.bot.option import Option


class OptionChecker(Option):
    """Delegates to the option that it wraps, and collects its violations."""

    def __init__(self, option: Option) -> None:
        self.wrapped, self.channel = option, option.channel
        self._violations: list[str] = []
        self._step_count, self._has_started, self._has_issued_command = 0, False, False

    @property
    def task(self) -> MacroTask:
        return self.wrapped.task

    @task.setter
    def task(self, task: MacroTask) -> None:
        self.wrapped.task = task

    def available(self, bot: BotAI) -> bool:
        action_count = len(bot.actions)
        is_available = self.wrapped.available(bot)
        if len(bot.actions) > action_count:
            self._add_violation("available() issued a command; issue commands in step()")
        if is_available is None:
            self._add_violation("available() returned None; return True or False")
        return is_available

    def start(self, bot: BotAI) -> None:
        self._step_count, self._has_started, action_count = 0, True, len(bot.actions)
        self.wrapped.start(bot)
        self._has_issued_command |= len(bot.actions) > action_count

    async def step(self, bot: BotAI) -> bool:
        action_count = len(bot.actions)
        is_done = await self.wrapped.step(bot)
        self._step_count += 1
        self._has_issued_command |= len(bot.actions) > action_count
        if is_done is None:
            self._add_violation("step() returned None; return True when done, and False to continue")
        elif not is_done and self._step_count >= MAX_STEPS:
            self._add_violation(
                f"step() timed out after {MAX_STEPS} steps; return True once the command is issued"
            )
        return is_done

    def get_violations(self) -> list[str]:
        if not self._has_started:
            return [*self._violations, "it never ran; available() must return True in some state"]
        if not self._has_issued_command:
            return [*self._violations, "it never issued a command"]
        return self._violations

    def _add_violation(self, message: str) -> None:
        if message not in self._violations:
            self._violations.append(message)
