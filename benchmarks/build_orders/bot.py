"""A python-sc2 bot that starts each item as soon as the earlier items and its resources allow."""

import math
from collections import Counter

from sc2.bot_ai import BotAI
from sc2.data import ActionResult
from sc2.ids.ability_id import AbilityId
from sc2.ids.buff_id import BuffId
from sc2.ids.unit_typeid import UnitTypeId
from sc2.position import Point2
from sc2.unit import Unit
from sc2.unit_command import UnitCommand
from sc2.units import Units

from benchmarks.build_orders.items import UNITS, Item

GAME_STEP = 8
WORKER_SPEED = 2.8125 / 16  # Cells per game loop.
WORKER_INCOME = 0.041  # Minerals or vespene per game loop, for planning.
PLANNED_ITEM_COUNT = 8  # How far ahead it looks for structures whose builders must leave.
BASE_RADIUS = 10
PLACEMENT_OFFSETS = sorted(
    ((x, y) for x in range(-9, 10) for y in range(-9, 10)), key=lambda xy: math.hypot(*xy)
)


class BuildOrderBot(BotAI):
    """`vespene_reserve` is the cost of the items after `items`, which the bot harvests but does not spend."""

    def __init__(self, items: list[Item], townhall_id: int, vespene_reserve: int, min_loop: int) -> None:
        super().__init__()
        self.start_loops: dict[Item, float] = {}
        self.collected_by_loop: dict[int, float] = {}
        self.pending_items = list(items)
        self._items, self._vespene_reserve, self._min_loop = items, vespene_reserve, min_loop
        self._townhall_id, self._tags = townhall_id, dict[int | None, int]()
        self._positions = {item: item.position for item in items if item.position}
        self._builder_tags: dict[Item, int] = {}
        self._unplaced_items: list[Item] = []  # Ordered, but their structures do not exist yet.
        self._lifted_items: list[Item] = []
        self._chrono_targets: list[int] = []
        self._commanded_tags: set[int] = set()

    async def on_start(self) -> None:
        self.client.game_step = GAME_STEP
        self._tags[self._townhall_id] = self.townhalls.first.tag

    async def on_step(self, iteration: int) -> None:
        score, loop = self.state.score, self.state.game_loop
        self.collected_by_loop[loop] = score.collected_minerals + score.collected_vespene
        if loop >= self._min_loop and not self.pending_items and not self._unplaced_items:
            await self.client.leave()
            return
        self._commanded_tags.clear()
        self._record_placements()
        await self._land_structures()
        while self.pending_items and await self._start_item(self.pending_items[0]):
            item = self.pending_items.pop(0)
            self.minerals, self.vespene = self.minerals - item.minerals, self.vespene - item.vespene
        self._send_builders()
        self._use_energy()
        self._assign_workers()

    async def _send_command(
        self, unit: Unit, ability: AbilityId, target: Unit | Point2 | None = None
    ) -> bool:
        [result] = await self.client.actions([UnitCommand(ability, unit, target)], return_successes=True)
        if result == ActionResult.Success:
            self._commanded_tags.add(unit.tag)
        return result == ActionResult.Success

    async def _start_item(self, item: Item) -> bool:
        if self.minerals < item.minerals or self.vespene < item.vespene or self._get_tech_delay(item):
            return False
        if item.category == "BUILD":
            return await self._start_structure(item)
        if item.category == "TRAIN" and self.supply_left < UNITS[item.name]["food_required"]:
            return False
        for actor in self._get_actors(item):
            # A queue takes its next unit up to one step early, so that the step size leaves no gap.
            delay = self._get_actor_delay(item, actor)
            if delay > GAME_STEP * (item.category == "TRAIN") or actor.tag in self._commanded_tags:
                continue
            if await self._send_command(
                actor, item.ability, item.position if item.category == "WARP_IN" else None
            ):
                self.start_loops[item] = self.state.game_loop + delay
                if item.category == "BUILD_ADD_ON":
                    self._positions[item] = actor.add_on_position
                    self._unplaced_items.append(item)
                elif item.category == "LIFT":
                    self._lifted_items.append(item)
                elif item.is_chrono_boosted:
                    self._chrono_targets.append(actor.tag)
                return True
        return False

    def _get_actors(self, item: Item) -> Units:
        if item.actor_id is None:
            return self.all_own_units(item.actor_types).sorted(
                lambda unit: unit.distance_to(self.start_location)
            )
        return self.structures.tags_in({self._tags.get(item.actor_id, 0)})

    def _get_construction_delay(self, structure: Unit) -> float:
        if structure.is_ready:
            return 0
        return (1 - structure.build_progress) * (self.game_data.units[structure.type_id.value].cost.time or 1)

    def _get_tech_delay(self, item: Item) -> float:
        if item.required_type is None:
            return 0
        return min(
            map(self._get_construction_delay, self.structures.same_tech({item.required_type})),
            default=math.inf,
        )

    def _get_actor_delay(self, item: Item, actor: Unit) -> float:
        """Return the game loops until `actor` can start `item`."""
        if item.category == "CANCEL" or not actor.is_structure:
            return 0
        if actor.is_flying:
            return math.inf
        if len(actor.orders) < 1 + (item.category == "TRAIN" and actor.has_reactor):
            return self._get_construction_delay(actor)
        order = actor.orders[0]
        duration = next(
            (other.duration for other in self._items if other.ability == order.ability.exact_id), 32
        )
        rate = 1.5 if actor.has_buff(BuffId.CHRONOBOOSTENERGYCOST) else 1
        return max((1 - order.progress) * duration / rate, 1)

    async def _start_structure(self, item: Item) -> bool:
        builder = self._get_builder(item)
        if builder is None or builder.distance_to(self._positions[item]) > UNITS[item.name]["radius"] + 3:
            return False
        if "GAS_STRUCTURE" in UNITS[item.name]["flags"]:
            target = self.vespene_geyser.closest_to(self._positions[item])
        elif position := await self._find_position(item, item.ability, self._positions[item]):
            target = self._positions[item] = position
        else:
            return False
        if is_ordered := await self._send_command(builder, item.ability, target):
            self._unplaced_items.append(item)
        return is_ordered

    async def _find_position(self, item: Item, ability: AbilityId, near: Point2) -> Point2 | None:
        """Return `near`, or else the nearest valid position that is clear of the other items' positions."""
        if await self.can_place_single(ability, near):
            return near
        if self.structures({UnitTypeId.PYLON}).not_ready.closer_than(6.5, near):
            return None
        others = [position for other, position in self._positions.items() if other is not item]
        candidates = [near.offset(offset) for offset in PLACEMENT_OFFSETS]
        candidates = [
            point for point in candidates if all(point.distance_to(other) > 4.5 for other in others)
        ]
        results = await self.can_place(ability, candidates) if candidates else []
        return next((point for point, is_valid in zip(candidates, results, strict=True) if is_valid), None)

    def _record_placements(self) -> None:
        for item in list(self._unplaced_items):
            structures = self.structures.closer_than(0.1, self._positions[item]).not_ready
            if structures:
                self._tags[item.product_id] = structures.first.tag
                self.start_loops[item] = (
                    self.state.game_loop - structures.first.build_progress * item.duration
                )
                self._unplaced_items.remove(item)
                self._builder_tags.pop(item, None)

    async def _land_structures(self) -> None:
        for item in list(self._lifted_items):
            structure = self._get_actors(item).first
            if not structure.is_flying or structure.orders:
                continue
            ability = AbilityId[item.ability.name.replace("LIFT", "LAND")]
            # Without a recorded position, it makes room for whichever structure takes its add-on.
            target = item.position or await self._find_position(
                item, ability, structure.position.offset((0, 3))
            )
            if target and await self._send_command(structure, ability, target):
                self._lifted_items.remove(item)

    def _get_free_workers(self) -> Units:
        """Return the workers that are idle or harvesting minerals."""
        reserved_tags, gas_tags = (
            self._commanded_tags | {*self._builder_tags.values()},
            self.gas_buildings.tags,
        )
        return self.workers.filter(
            lambda worker: (
                worker.tag not in reserved_tags
                and (worker.is_idle or (worker.is_collecting and not worker.is_carrying_vespene))
                and worker.order_target not in gas_tags
            )
        )

    def _select_worker(self, position: Point2) -> Unit | None:
        """Return the free worker nearest to `position`. One that would lose its cargo counts as farther."""
        workers = self._get_free_workers()
        return min(
            workers, key=lambda unit: unit.distance_to(position) + 6 * unit.is_carrying_minerals, default=None
        )

    def _get_builder(self, item: Item) -> Unit | None:
        return self.workers.find_by_tag(self._builder_tags.get(item, 0))

    def _send_builders(self) -> None:
        """Send each builder so that it arrives when its structure is expected to be affordable."""
        gas_worker_count = sum(structure.assigned_harvesters for structure in self.gas_buildings)
        mineral_worker_count = sum(townhall.assigned_harvesters for townhall in self.townhalls)
        mineral_rate = WORKER_INCOME * (mineral_worker_count + 3.5 * len(self.units(UnitTypeId.MULE)))
        minerals, vespene, delay = -self.minerals, -self.vespene, 0.0
        for item in self.pending_items[:PLANNED_ITEM_COUNT]:
            minerals, vespene = minerals + item.minerals, vespene + item.vespene
            delay = max(
                delay,
                minerals / max(mineral_rate, WORKER_INCOME),
                vespene / (WORKER_INCOME * max(gas_worker_count, 1)),
                self._get_tech_delay(item),
            )
            if item.category != "BUILD":
                delay = max(
                    delay,
                    min((self._get_actor_delay(item, unit) for unit in self._get_actors(item)), default=0),
                )
                continue
            position = self._positions[item]
            if self._get_builder(item) is None and (worker := self._select_worker(position)):
                distance = max(worker.distance_to(position) - UNITS[item.name]["radius"], 0)
                if delay <= distance / WORKER_SPEED + GAME_STEP:
                    self._builder_tags[item] = worker.tag
                    worker.move(position.towards(worker, UNITS[item.name]["radius"] + 0.5))

    def _use_energy(self) -> None:
        producers = self.structures.tags_in(self._chrono_targets).filter(
            lambda unit: bool(unit.orders or unit.tag in self._commanded_tags)
        )
        self._chrono_targets = list(producers.tags)
        for townhall in self.townhalls.ready.filter(lambda unit: unit.energy >= 50):
            if townhall.type_id == UnitTypeId.ORBITALCOMMAND:
                fields = self.mineral_field.closer_than(BASE_RADIUS, self.start_location)
                townhall(AbilityId.CALLDOWNMULE_CALLDOWNMULE, fields.closest_to(self.start_location))
            elif self._chrono_targets:
                target = producers.by_tag(self._chrono_targets.pop())
                if not target.has_buff(BuffId.CHRONOBOOSTENERGYCOST):
                    townhall(AbilityId.EFFECT_CHRONOBOOSTENERGYCOST, target)
        for queen in self.units(UnitTypeId.QUEEN).idle.filter(lambda unit: unit.energy >= 25):
            queen(AbilityId.EFFECT_INJECTLARVA, self.townhalls.ready.closest_to(queen))

    def _assign_workers(self) -> None:
        """Keep three workers on each geyser while the build needs vespene, and balance the mineral lines."""
        needs_vespene = (
            self.vespene < sum(item.vespene for item in self.pending_items) + self._vespene_reserve
        )
        workers = list(self._get_free_workers().idle)
        for structure in self.gas_buildings.ready:
            if not needs_vespene or structure.assigned_harvesters > 3:
                workers += self.workers.filter(lambda unit, tag=structure.tag: unit.order_target == tag)[:1]
            elif structure.assigned_harvesters < 3 and (worker := self._select_worker(structure.position)):
                worker.gather(structure)
                self._commanded_tags.add(worker.tag)
        townhalls = self.townhalls.ready.filter(lambda unit: unit.ideal_harvesters > 0)
        townhalls.sort(key=lambda unit: unit.surplus_harvesters)
        if townhalls[0].surplus_harvesters < 0 < townhalls[-1].surplus_harvesters and not workers:
            field_tags = self.mineral_field.closer_than(BASE_RADIUS, townhalls[-1]).tags
            candidates = self._get_free_workers().filter(lambda unit: unit.order_target in field_tags)
            if candidates := candidates.filter(lambda unit: not unit.is_carrying_minerals):
                self._gather_minerals([candidates.closest_to(townhalls[0])], townhalls[0])
        for townhall in townhalls:
            open_townhalls = townhalls.filter(lambda unit: unit.surplus_harvesters < 0) or townhalls
            nearby_workers = [worker for worker in workers if open_townhalls.closest_to(worker) == townhall]
            self._gather_minerals(
                [worker for worker in nearby_workers if worker.tag not in self._commanded_tags], townhall
            )

    def _gather_minerals(self, workers: list[Unit], townhall: Unit) -> None:
        """Each field gets one worker before any gets two, and the fields near `townhall` get the second."""
        if not workers:
            return
        fields = self.mineral_field.closer_than(BASE_RADIUS, townhall)
        counts = Counter(worker.order_target for worker in self.workers)
        workers = list(workers)
        while workers:
            field = min(fields, key=lambda unit: (counts[unit.tag], unit.distance_to(townhall)))
            worker = min(workers, key=field.distance_to)
            worker.gather(field)
            workers.remove(worker)
            counts[field.tag] += 1
