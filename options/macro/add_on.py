"""The scripted AddOn."""

from sc2.bot_ai import BotAI

import hbot


class AddOn(hbot.Option):
    async def step(self, bot: BotAI) -> bool:
        if self.task.actors:
            host = self.task.actors.first
            host(self.task.abilities[host.type_id])
        return True
