"""The scripted RaiseDepot."""

from sc2.bot_ai import BotAI
from sc2.ids.ability_id import AbilityId

import hbot


class RaiseDepot(hbot.Option):
    async def step(self, bot: BotAI) -> bool:
        self.task.actors.first(AbilityId.MORPH_SUPPLYDEPOT_RAISE)
        return True
