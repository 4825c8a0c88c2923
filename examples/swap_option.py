"""Replace one option, and keep the learned controller and the other four options.

python examples/swap_option.py
hbot play BuildMarines --option BuildSupply=examples/swap_option.py
"""

from sc2.bot_ai import BotAI
from sc2.ids.unit_typeid import UnitTypeId

import hbot


class DepotsAwayFromMinerals(hbot.Option):
    def available(self, bot: BotAI) -> bool:
        return bot.supply_cap < 200

    async def step(self, bot: BotAI) -> bool:
        mineral_fields = bot.mineral_field.closer_than(10, bot.start_location)
        position = (
            bot.start_location.towards(mineral_fields.center, -8) if mineral_fields else bot.start_location
        )
        return await bot.build(UnitTypeId.SUPPLYDEPOT, position, placement_step=3, random_alternative=False)


if __name__ == "__main__":
    result = hbot.play(hbot.HBot(options={"BuildSupply": DepotsAwayFromMinerals()}), "BuildMarines")
    print(f"{result.score} marines on {result.backend}")
