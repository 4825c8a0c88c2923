"""The scripted ResumeConstruction."""

from sc2.bot_ai import BotAI

import hbot
from hbot.bot.construction import choose_builder


class ResumeConstruction(hbot.Option):
    async def step(self, bot: BotAI) -> bool:
        structure = self.task.targets.first
        choose_builder(self.task.actors, structure.position).smart(structure)
        return True
