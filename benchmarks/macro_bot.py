"""A python-sc2 bot of any race that expands and attacks with large armies, for full-sized games."""

from typing import NamedTuple

from sc2.bot_ai import BotAI
from sc2.data import Race, race_gas, race_worker
from sc2.ids.ability_id import AbilityId
from sc2.ids.unit_typeid import UnitTypeId
from sc2.position import Point2

MAX_WORKERS, MAX_BASES, WAVE_SUPPLY = 60, 4, 60


class Plan(NamedTuple):
    townhall: UnitTypeId
    supply: UnitTypeId
    tech: tuple[UnitTypeId, ...]  # One of each.
    producer: UnitTypeId | None  # Three per base.
    army: tuple[UnitTypeId, ...]  # In order of preference.


PLANS = {
    Race.Terran: Plan(
        UnitTypeId.COMMANDCENTER,
        UnitTypeId.SUPPLYDEPOT,
        (UnitTypeId.BARRACKS, UnitTypeId.FACTORY, UnitTypeId.STARPORT),
        UnitTypeId.BARRACKS,
        (UnitTypeId.MEDIVAC, UnitTypeId.HELLION, UnitTypeId.MARINE),
    ),
    Race.Protoss: Plan(
        UnitTypeId.NEXUS,
        UnitTypeId.PYLON,
        (UnitTypeId.GATEWAY, UnitTypeId.CYBERNETICSCORE, UnitTypeId.ROBOTICSFACILITY),
        UnitTypeId.GATEWAY,
        (UnitTypeId.IMMORTAL, UnitTypeId.STALKER, UnitTypeId.ZEALOT),
    ),
    Race.Zerg: Plan(
        UnitTypeId.HATCHERY,
        UnitTypeId.OVERLORD,
        (UnitTypeId.SPAWNINGPOOL, UnitTypeId.ROACHWARREN),
        None,
        (UnitTypeId.ROACH, UnitTypeId.ZERGLING),
    ),
}


class MacroBot(BotAI):
    async def on_start(self) -> None:
        self.client.game_step, self.plan = 16, PLANS[self.race]

    async def on_step(self, iteration: int) -> None:
        if self.townhalls.ready and self.workers and self.mineral_field:
            if iteration % 4 == 0:
                await self.distribute_workers()
            await self.spend_resources()
        self.command_army(iteration)

    def count_units(self, unit_type: UnitTypeId) -> float:
        return self.all_own_units(unit_type).ready.amount + self.already_pending(unit_type)

    def can_produce(self, unit_type: UnitTypeId) -> bool:
        return self.can_afford(unit_type) and self.tech_requirement_progress(unit_type) == 1

    async def produce_unit(self, unit_type: UnitTypeId) -> None:
        if not self.can_produce(unit_type):
            return
        if unit_type not in (*self.plan.tech, UnitTypeId.SUPPLYDEPOT, UnitTypeId.PYLON):
            self.train(unit_type)
            return
        near = self.townhalls.ready.random.position.towards(self.game_info.map_center, 8)
        if unit_type != UnitTypeId.PYLON and self.structures(UnitTypeId.PYLON).ready:
            near = self.structures(UnitTypeId.PYLON).ready.random.position
        await self.build(unit_type, near.rounded, placement_step=4)

    async def spend_resources(self) -> None:
        plan, base_count = self.plan, self.count_units(self.plan.townhall)
        supply_margin = self.supply_left + 8 * self.already_pending(plan.supply)
        if supply_margin <= self.supply_used / 6 and self.supply_cap < 200:
            await self.produce_unit(plan.supply)
        if self.supply_workers < min(MAX_WORKERS, 20 * base_count):
            await self.produce_unit(race_worker[self.race])
        if base_count < MAX_BASES and self.supply_workers >= 17 * base_count:
            if self.can_afford(plan.townhall):
                await self.expand_now()
            return
        for unit_type in plan.tech:
            if not self.count_units(unit_type):
                await self.produce_unit(unit_type)
        gas_type = race_gas[self.race]
        if self.count_units(gas_type) < base_count * (base_count > 1) and self.can_afford(gas_type):
            geysers = self.vespene_geyser.closer_than(10, self.townhalls.ready.random)
            for geyser in geysers.filter(lambda unit: not self.gas_buildings.closer_than(1, unit))[:1]:
                self.workers.closest_to(geyser).build_gas(geyser)
        if plan.producer and self.count_units(plan.producer) < 3 * base_count - 2:
            await self.produce_unit(plan.producer)
        if self.race == Race.Zerg and self.count_units(UnitTypeId.QUEEN) < base_count:
            await self.produce_unit(UnitTypeId.QUEEN)
        for queen in self.units(UnitTypeId.QUEEN).idle.filter(lambda unit: unit.energy >= 25):
            queen(AbilityId.EFFECT_INJECTLARVA, self.townhalls.ready.closest_to(queen))
        for unit_type in plan.army:
            await self.produce_unit(unit_type)

    def command_army(self, iteration: int) -> None:
        army = self.units(self.plan.army).idle
        intruders = (
            self.enemy_units.not_flying.in_distance_of_group(self.townhalls, 20) if self.townhalls else None
        )
        if intruders:
            target = intruders.first.position
        elif self.supply_army < WAVE_SUPPLY:
            return
        elif self.enemy_structures:
            target = self.enemy_structures.closest_to(self.start_location).position
        else:
            locations: list[Point2] = self.expansion_locations_list
            is_scouted = self.state.visibility[self.enemy_start_locations[0].rounded]
            target = (
                locations[iteration // 20 % len(locations)] if is_scouted else self.enemy_start_locations[0]
            )
        for unit in army:
            unit.attack(target)
