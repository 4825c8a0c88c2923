"""The scripted AssignGas."""

from sc2.bot_ai import BotAI

import hbot
from hbot.bot.construction import choose_builder


class AssignGas(hbot.Option):
    async def step(self, bot: BotAI) -> bool:
        structure = min(self.task.targets, key=lambda target: target.assigned_harvesters)
        choose_builder(self.task.actors, structure.position).gather(structure)
        return True
