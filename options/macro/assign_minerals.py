"""The scripted AssignMinerals."""

from sc2.bot_ai import BotAI

import hbot


class AssignMinerals(hbot.Option):
    async def step(self, bot: BotAI) -> bool:
        townhalls = bot.townhalls.filter(lambda townhall: townhall.ideal_harvesters > 0)
        if not bot.mineral_field or not bot.townhalls:
            return True
        if self.task.actors.idle:
            worker = self.task.actors.idle.first
        else:
            worker = self.task.actors.closest_to(
                max(bot.townhalls, key=lambda townhall: townhall.surplus_harvesters)
            )
        vacant_townhalls = townhalls.filter(lambda townhall: townhall.surplus_harvesters < 0)
        townhall = (vacant_townhalls or townhalls or bot.townhalls).closest_to(worker)
        targets = [other.order_target for other in bot.workers]
        fields = bot.mineral_field.closer_than(10, townhall) or bot.mineral_field.closest_n_units(townhall, 1)
        worker.gather(min(fields, key=lambda field: (targets.count(field.tag), field.distance_to(townhall))))
        return True
