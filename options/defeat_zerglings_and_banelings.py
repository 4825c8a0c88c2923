"""The scripted DefeatZerglingsAndBanelings: one marine draws the banelings, and the others fire."""

from sc2.bot_ai import BotAI
from sc2.ids.unit_typeid import UnitTypeId

import hbot

RETREAT_DISTANCE = 4.5  # From the nearest baneling.


class DefeatZerglingsAndBanelings(hbot.Option):
    async def step(self, bot: BotAI) -> bool:
        marines, enemies = bot.units(UnitTypeId.MARINE), bot.enemy_units
        if not marines or not enemies:
            return True
        banelings = enemies(UnitTypeId.BANELING)
        decoy = marines.closest_to(banelings.center) if banelings else None
        for marine in marines:
            if marine is decoy:
                marine.move(banelings.center)
            elif banelings and banelings.closest_distance_to(marine) < RETREAT_DISTANCE:
                marine.move(marine.position.towards(banelings.closest_to(marine), -2))
            elif in_range := enemies.in_attack_range_of(marine):
                marine.attack(min(in_range, key=lambda enemy: enemy.health))
            elif not banelings:
                marine.attack(enemies.center)
        return True
