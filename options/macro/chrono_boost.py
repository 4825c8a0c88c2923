"""The scripted ChronoBoost."""

from sc2.bot_ai import BotAI
from sc2.ids.ability_id import AbilityId
from sc2.unit import Unit

import hbot


class ChronoBoost(hbot.Option):
    async def step(self, bot: BotAI) -> bool:
        def get_remaining_loops(structure: Unit) -> float:
            return sum((1 - order.progress) * (order.ability.cost.time or 0) for order in structure.orders)

        nexus = max(self.task.actors, key=lambda actor: actor.energy)
        nexus(AbilityId.EFFECT_CHRONOBOOSTENERGYCOST, max(self.task.targets, key=get_remaining_loops))
        return True
