"""The scripted Gas."""

from sc2.bot_ai import BotAI

import hbot
from hbot.bot.construction import choose_builder


class Gas(hbot.Option):
    async def step(self, bot: BotAI) -> bool:
        if self.task.targets:
            geyser = self.task.targets.closest_to(bot.start_location)
            builder = choose_builder(self.task.actors, geyser.position)
            builder(self.task.abilities[builder.type_id], geyser)
        return True
