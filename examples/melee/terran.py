"""A Terran bot that trains marines from four barracks, and attacks in waves.

hbot play Melee --bot examples/melee/terran.py --opponent Zerg:examples/melee/zerg.py
"""

from base_bot import WaveBot
from sc2.ids.unit_typeid import UnitTypeId


class MarineBot(WaveBot):
    wave_supply = 20

    async def produce(self) -> None:
        if self.needs_supply(UnitTypeId.SUPPLYDEPOT):
            await self.build_if_affordable(UnitTypeId.SUPPLYDEPOT)
            return
        self.train_workers(UnitTypeId.SCV)
        self.train_if_affordable(UnitTypeId.MARINE)
        if self.count_units(UnitTypeId.BARRACKS) < 4:
            await self.build_if_affordable(UnitTypeId.BARRACKS)
