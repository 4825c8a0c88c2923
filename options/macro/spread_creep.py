"""The scripted SpreadCreep."""

from sc2.bot_ai import BotAI
from sc2.ids.ability_id import AbilityId

import hbot


class SpreadCreep(hbot.Option):
    async def step(self, bot: BotAI) -> bool:
        for actor in self.task.actors:
            if positions := self.task.list_positions(actor):
                ability = (
                    AbilityId.BUILD_CREEPTUMOR_TUMOR
                    if actor.is_structure
                    else AbilityId.BUILD_CREEPTUMOR_QUEEN
                )
                actor(ability, positions[0])
                break
        return True
