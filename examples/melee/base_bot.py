"""What the three example bots share: one base, and an army that attacks in waves."""

from itertools import cycle

from sc2.bot_ai import BotAI
from sc2.ids.unit_typeid import UnitTypeId
from sc2.position import Point2

ARMY_TYPES = {UnitTypeId.MARINE, UnitTypeId.ZEALOT, UnitTypeId.ZERGLING}
DEFENSE_RADIUS = 25


class WaveBot(BotAI):
    wave_supply = 20  # The supply of idle units that starts an attack.
    worker_count = 18

    async def produce(self) -> None:
        """Order this step's units and structures."""
        raise NotImplementedError

    async def on_start(self) -> None:
        self.client.game_step = 8
        self.search_targets = cycle([*self.enemy_start_locations, *self.expansion_locations_list])
        self.search_target = next(self.search_targets)

    async def on_step(self, iteration: int) -> None:
        if self.townhalls and self.workers:
            for worker in self.workers.idle if self.mineral_field else ():
                worker.gather(self.mineral_field.closest_to(self.start_location))
            await self.produce()
        self.command_army()

    def command_army(self) -> None:
        army = self.units(ARMY_TYPES)
        if army.closer_than(5, self.search_target):
            self.search_target = next(self.search_targets)
        intruders = self.enemy_units.not_flying.closer_than(DEFENSE_RADIUS, self.start_location)
        reserves = army.idle.closer_than(DEFENSE_RADIUS, self.start_location)
        is_wave_ready = sum(self.calculate_supply_cost(unit.type_id) for unit in reserves) >= self.wave_supply
        for unit in army.idle:
            if unit in reserves and intruders:
                unit.attack(intruders.closest_to(unit).position)
            elif unit not in reserves or is_wave_ready:
                structures = self.enemy_structures.not_flying
                unit.attack(structures.closest_to(unit).position if structures else self.search_target)

    def count_units(self, unit_type: UnitTypeId) -> float:
        """Count the finished units or structures of `unit_type`, and those in production."""
        return self.all_own_units(unit_type).ready.amount + self.already_pending(unit_type)

    def needs_supply(self, provider_type: UnitTypeId) -> bool:
        is_low = self.supply_left <= self.supply_used // 7 and self.supply_cap < 200
        return is_low and not self.already_pending(provider_type)

    def train_workers(self, worker_type: UnitTypeId) -> None:
        if self.count_units(worker_type) < self.worker_count:
            self.train_if_affordable(worker_type)

    def train_if_affordable(self, unit_type: UnitTypeId) -> None:
        if self.can_afford(unit_type) and self.tech_requirement_progress(unit_type) == 1:
            self.train(unit_type)

    async def build_if_affordable(self, unit_type: UnitTypeId, near: Point2 | None = None) -> None:
        """A spacing of 5 cells leaves a path between any two structures."""
        if self.can_afford(unit_type) and self.tech_requirement_progress(unit_type) == 1:
            base_front = self.start_location.towards(self.game_info.map_center, 7).rounded
            await self.build(unit_type, near or base_front, placement_step=5)
