"""The scripted CollectMineralShards: each marine takes the nearest of the shards that are nearest to it."""

from sc2.bot_ai import BotAI
from sc2.ids.unit_typeid import UnitTypeId

import hbot


class CollectMineralShards(hbot.Option):
    async def step(self, bot: BotAI) -> bool:
        marines, shards = bot.units(UnitTypeId.MARINE), bot.all_units(UnitTypeId.NATURALMINERALS)
        assignments = {shard.tag: marines.closest_to(shard).tag for shard in shards} if marines else {}
        for marine in marines if shards else ():
            assigned_shards = shards.tags_in(
                {shard for shard, marine_tag in assignments.items() if marine_tag == marine.tag}
            )
            marine.move(
                (
                    assigned_shards.closest_to(marine) if assigned_shards else shards.furthest_to(marine)
                ).position
            )
        return True
