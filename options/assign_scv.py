"""The scripted AssignSCV: idle workers saturate the main base, and the surplus mines elsewhere."""

from collections import Counter

from sc2.bot_ai import BotAI
from sc2.unit import Unit
from sc2.units import Units

import hbot

BASE_RADIUS = 10  # Mineral fields this close to a townhall belong to it.
MAX_HARVESTERS_PER_FIELD = 3  # Or 2, while an expansion's fields have fewer.


class AssignSCV(hbot.Option):
    async def step(self, bot: BotAI) -> bool:
        main_base = bot.start_location or bot.game_info.map_center
        main_fields = bot.mineral_field.closer_than(BASE_RADIUS, main_base)
        other_fields = bot.mineral_field.tags_not_in(main_fields.tags)
        expansion_fields = (
            other_fields.in_distance_of_group(bot.townhalls.ready, BASE_RADIUS)
            if bot.townhalls.ready
            else other_fields.take(0)
        )
        gatherers = bot.workers.gathering.filter(lambda worker: worker.order_target in main_fields.tags)
        carriers = bot.workers.returning.filter(lambda worker: worker.is_carrying_minerals)
        main_harvester_count = len(gatherers) + min(
            len(carriers.closer_than(BASE_RADIUS, main_base)), len(main_fields)
        )
        other_harvester_count = (
            len(carriers)
            + sum(unit.order_target in bot.mineral_field.tags for unit in bot.workers)
            - main_harvester_count
        )
        harvesters_per_field = MAX_HARVESTERS_PER_FIELD - (other_harvester_count < 2 * len(expansion_fields))
        open_slots = harvesters_per_field * len(main_fields) - main_harvester_count
        harvester_counts = Counter(worker.order_target for worker in bot.workers.gathering)

        def assign_worker(worker: Unit, fields: Units) -> None:
            field = min(fields, key=lambda unit: 4 * harvester_counts[unit.tag] + unit.distance_to(worker))
            harvester_counts[field.tag] += 1
            worker.gather(field)

        overflow_fields = expansion_fields or other_fields.sorted_by_distance_to(main_base).take(1)
        for worker in bot.workers.idle if bot.mineral_field else ():
            assign_worker(
                worker,
                main_fields if main_fields and (open_slots > 0 or not other_fields) else overflow_fields,
            )
            open_slots -= open_slots > 0
        for worker in gatherers[: max(-open_slots, 0)] if other_fields else ():
            assign_worker(worker, overflow_fields)
        return True
