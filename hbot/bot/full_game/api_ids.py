"""Translation of the API's ids into the dense ids of `hbot.game.tables`."""

from functools import cache

from sc2.constants import geyser_ids, mineral_ids
from sc2.game_data import Cost
from sc2.ids.buff_id import BuffId
from sc2.unit_command import UnitCommand

from hbot.game.observation import GAS, MINERALS
from hbot.game.tables import records
from hbot.game.tables.loader import load_tables

CARGO_BY_BUFF_ID = {
    BuffId.CARRYMINERALFIELDMINERALS.value: MINERALS,
    BuffId.CARRYHIGHYIELDMINERALFIELDMINERALS.value: MINERALS,
    BuffId.CARRYHARVESTABLEVESPENEGEYSERGAS.value: GAS,
    BuffId.CARRYHARVESTABLEVESPENEGEYSERGASPROTOSS.value: GAS,
    BuffId.CARRYHARVESTABLEVESPENEGEYSERGASZERG.value: GAS,
}


class ApiIds:
    """Plain lists and dictionaries, which are faster than arrays for one value at a time."""

    def __init__(self) -> None:
        tables = load_tables()
        self.type_data, self.ability_data = tables.record[0]["unit_types"], tables.record[0]["abilities"]
        self.effect_data = tables.record[0]["effects"]
        self.unit_types = (
            dict.fromkeys(mineral_ids, tables.unit_type_by_name["MineralField"])
            | dict.fromkeys(geyser_ids, tables.unit_type_by_name["VespeneGeyser"])
            | tables.unit_type_by_api_id
        )
        self.type_flags: list[int] = self.type_data["flags"].tolist()
        self.categories: list[int] = self.ability_data["category"].tolist()
        self.upgrades, self.smart_ability = tables.upgrade_by_api_id, tables.ability_by_name["SMART"]
        self.buff_masks = {
            buff["api_id"]: 1 << tables.buff_by_name[name]
            for name, buff in tables.buffs.items()
            if buff.get("api_id")
        }
        api_ids, generic_ids = (self.ability_data[key].tolist() for key in ("api_id", "generic_id"))
        self.abilities = {api_ids[ability]: ability for ability in reversed(tables.ability_by_name.values())}
        self._abilities_by_type = [
            {
                api_id: ability
                for ability in reversed(unit_type["abilities"][: unit_type["ability_count"]].tolist())
                for api_id in (generic_ids[ability], api_ids[ability])
            }
            for unit_type in self.type_data
        ]

    def resolve_ability(self, unit_type: int, api_id: int) -> int:
        """Return the ability of `unit_type` for an exact or a generic id. An unknown one reads as `SMART`."""
        return self._abilities_by_type[unit_type].get(api_id) or self.abilities.get(
            api_id, self.smart_ability
        )

    def is_purchase(self, ability: int) -> bool:
        data = self.ability_data[ability]
        return bool(data["minerals"] or data["vespene"] or data["category"] in (records.BUILD, records.MERGE))


get_api_ids = cache(ApiIds)


def get_command_cost(command: UnitCommand) -> Cost:
    """python-sc2's own table is wrong for some morphs, and lacks the generic ids of add-ons and upgrades."""
    ids = get_api_ids()
    unit_type = ids.unit_types.get(command.unit._proto.unit_type, records.NONE)
    ability = ids.ability_data[ids.resolve_ability(unit_type, command.ability.value)]
    return Cost(int(ability["minerals"]), int(ability["vespene"]))
