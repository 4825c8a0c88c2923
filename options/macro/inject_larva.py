"""The scripted InjectLarva."""

from sc2.bot_ai import BotAI
from sc2.ids.ability_id import AbilityId

import hbot


class InjectLarva(hbot.Option):
    async def step(self, bot: BotAI) -> bool:
        queen = min(self.task.actors, key=self.task.targets.closest_distance_to)
        queen(AbilityId.EFFECT_INJECTLARVA, self.task.targets.closest_to(queen))
        return True
