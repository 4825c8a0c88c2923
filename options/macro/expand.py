"""The scripted Expand."""

from sc2.bot_ai import BotAI

import hbot
from hbot.bot.construction import choose_builder


class Expand(hbot.Option):
    async def step(self, bot: BotAI) -> bool:
        if positions := self.task.list_positions():
            builder = choose_builder(self.task.actors, positions[0])
            builder(self.task.abilities[builder.type_id], positions[0])
        return True
