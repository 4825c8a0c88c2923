"""A controller that decides when to attack, and leaves the economy to the learned one."""

from sc2.bot_ai import BotAI

import hbot


class Opening(hbot.Controller):
    def select_option(self, bot: BotAI, available: list[str]) -> str | None:
        if "Attack" in available and bot.supply_army >= 20:
            return "Attack"
        return super().select_option(bot, available)
