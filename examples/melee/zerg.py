"""A Zerg bot that morphs zerglings from one hatchery with a queen, and attacks in waves.

hbot play Melee --race Zerg --bot examples/melee/zerg.py --opponent Protoss:examples/melee/protoss.py
"""

from base_bot import WaveBot
from sc2.ids.ability_id import AbilityId
from sc2.ids.unit_typeid import UnitTypeId

INJECT_ENERGY = 25


class ZerglingBot(WaveBot):
    wave_supply = 14
    worker_count = 16

    async def produce(self) -> None:
        for queen in self.units(UnitTypeId.QUEEN).idle:
            if queen.energy >= INJECT_ENERGY:
                queen(AbilityId.EFFECT_INJECTLARVA, self.townhalls.first)
        if self.needs_supply(UnitTypeId.OVERLORD):
            self.train_if_affordable(UnitTypeId.OVERLORD)
        elif self.supply_workers >= self.worker_count and not self.count_units(UnitTypeId.SPAWNINGPOOL):
            await self.build_if_affordable(UnitTypeId.SPAWNINGPOOL)
        elif self.structures(UnitTypeId.SPAWNINGPOOL).ready and not self.count_units(UnitTypeId.QUEEN):
            self.train_if_affordable(UnitTypeId.QUEEN)
        else:
            self.train_workers(UnitTypeId.DRONE)
            self.train_if_affordable(UnitTypeId.ZERGLING)
