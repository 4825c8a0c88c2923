"""The scripted Research."""

from sc2.bot_ai import BotAI

import hbot


class Research(hbot.Option):
    async def step(self, bot: BotAI) -> bool:
        structure = min(self.task.actors, key=lambda actor: len(actor.orders))
        structure(self.task.abilities[structure.type_id])
        return True
