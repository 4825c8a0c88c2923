"""The scripted DefeatRoaches: focus fire on one roach, and retreat each marine that one hit would kill."""

from sc2.bot_ai import BotAI
from sc2.ids.unit_typeid import UnitTypeId

import hbot

ROACH_DAMAGE = 16
RETREAT_DISTANCE = 5.5  # Slightly over a roach's range, from center to center.


class DefeatRoaches(hbot.Option):
    async def step(self, bot: BotAI) -> bool:
        marines, roaches = bot.units(UnitTypeId.MARINE), bot.enemy_units
        if not marines or not roaches:
            return True
        target = min(roaches, key=lambda roach: roach.health + 10 * roach.distance_to(marines.center))
        has_healthy_marine = any(marine.health > ROACH_DAMAGE for marine in marines)
        for marine in marines:
            threat = roaches.closest_to(marine)
            if (
                has_healthy_marine
                and marine.health <= ROACH_DAMAGE
                and marine.distance_to(threat) < RETREAT_DISTANCE
            ):
                marine.move(marine.position.towards(threat, -1))
            else:
                marine.attack(target)
        return True
