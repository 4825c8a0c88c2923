"""A Protoss bot that trains zealots from four gateways, and attacks in waves.

hbot play Melee --race Protoss --bot examples/melee/protoss.py --opponent Terran:examples/melee/terran.py
"""

from base_bot import WaveBot
from sc2.ids.unit_typeid import UnitTypeId


class ZealotBot(WaveBot):
    wave_supply = 20

    async def produce(self) -> None:
        if self.needs_supply(UnitTypeId.PYLON):
            await self.build_if_affordable(UnitTypeId.PYLON)
            return
        self.train_workers(UnitTypeId.PROBE)
        self.train_if_affordable(UnitTypeId.ZEALOT)
        pylons = self.structures(UnitTypeId.PYLON).ready
        if pylons and self.count_units(UnitTypeId.GATEWAY) < 4:
            await self.build_if_affordable(UnitTypeId.GATEWAY, near=pylons.random.position)
