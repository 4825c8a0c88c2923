"""The scripted Expand: build a command center as close as possible to unclaimed mineral fields."""

from sc2.bot_ai import BotAI
from sc2.ids.ability_id import AbilityId
from sc2.ids.unit_typeid import UnitTypeId
from sc2.position import Point2

import hbot
from hbot.bot.construction import choose_builder, free_workers, unclaimed_patches
from hbot.bot.playable_area import get_playable_area

SEARCH_OFFSETS = range(-9, 10)


class Expand(hbot.Option):
    async def step(self, bot: BotAI) -> bool:
        workers, mineral_fields = free_workers(bot), unclaimed_patches(bot)
        if not workers or not mineral_fields:
            return True
        cluster = mineral_fields.closer_than(14, mineral_fields.closest_to(workers.center))
        center = Point2((int(cluster.center.x) + 0.5, int(cluster.center.y) + 0.5))
        positions = [center.offset((x, y)) for x in SEARCH_OFFSETS for y in SEARCH_OFFSETS]
        left, bottom, right, top = get_playable_area(bot)
        positions = [
            position
            for position in positions
            if left + 2 < position.x < right - 2 and bottom + 2 < position.y < top - 2
        ]
        is_placeable = await bot.can_place(AbilityId.TERRANBUILD_COMMANDCENTER, positions)
        if valid_positions := [
            position for position, allowed in zip(positions, is_placeable, strict=True) if allowed
        ]:
            position = min(
                valid_positions,
                key=lambda position: sum(mineral_field.distance_to(position) for mineral_field in cluster),
            )
            choose_builder(workers, position).build(UnitTypeId.COMMANDCENTER, position)
        return True
