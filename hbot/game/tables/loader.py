"""Loads the game data: the record for the simulator, and the definitions and names for everything else."""

import json
from collections.abc import Iterable
from functools import cache, lru_cache

import numpy as np

from hbot.game.tables import records
from hbot.game.tables.definitions import Definitions, read_definitions
from hbot.game.tables.overrides import Overrides, apply_overrides, match_unit_name
from hbot.game.tables.record_builder import assign_dense_ids, build_record, write_type_abilities


class GameTables:
    """Instances are cached and shared: copy `record` before changing it, and change no definition."""

    def __init__(self, definitions: Definitions) -> None:
        self.record = build_record(definitions)
        self.units, self.abilities, self.buffs, self.upgrades = definitions
        self.unit_type_by_name = assign_dense_ids(self.units)
        self.ability_by_name = assign_dense_ids(self.abilities)
        self.buff_by_name = assign_dense_ids(self.buffs)
        self.upgrade_by_name = assign_dense_ids(self.upgrades)
        self.unit_type_names = ("", *self.units)
        self.ability_names = ("", *self.abilities)
        self.unit_type_by_api_id = {
            unit["api_id"]: self.unit_type_by_name[name] for name, unit in self.units.items()
        }
        self.upgrade_by_api_id = {
            upgrade["api_id"]: self.upgrade_by_name[name] for name, upgrade in self.upgrades.items()
        }

    def get_unit_type(self, name: str) -> int:
        """Return the dense id for a user's `name`, ignoring case. Raises HbotError if there is none."""
        return self.unit_type_by_name[match_unit_name(name, self.units)]


def load_tables(overrides: Overrides | None = None) -> GameTables:
    """`overrides` maps unit names to changed values, which docs/game-data.md lists."""
    if not overrides:
        return _load_default_tables()
    definitions = read_definitions()
    units = apply_overrides(definitions, overrides).units
    changed_units = {name: unit for name, unit in units.items() if unit is not definitions.units[name]}
    return _load_changed_tables(json.dumps(changed_units))


@cache
def _load_default_tables() -> GameTables:
    return GameTables(read_definitions())


@lru_cache(maxsize=32)
def _load_changed_tables(changed_units_json: str) -> GameTables:
    definitions = read_definitions()
    return GameTables(definitions._replace(units=definitions.units | json.loads(changed_units_json)))


def restrict_products(tables: GameTables, record: np.ndarray, allowed_names: Iterable[str]) -> None:
    """Remove from `record`, in place, all research and each ability whose product is not in `allowed_names`.

    A change of form that needs no resources or research, such as lowering a depot, is always allowed.
    """
    data = record[0]
    allowed_types = [records.NONE, *map(tables.get_unit_type, allowed_names)]
    abilities = data["abilities"]
    is_allowed = np.isin(abilities["product"], allowed_types) & (abilities["category"] != records.RESEARCH)
    is_free = (
        (abilities["minerals"] == 0) & (abilities["vespene"] == 0) & (abilities["required_upgrade"] == 0)
    )
    is_allowed |= is_free & np.isin(abilities["category"], (records.MORPH, records.LAND))
    for unit_type in tables.unit_type_by_name.values():
        row = data["unit_types"][unit_type]
        ability_ids = row["abilities"][: row["ability_count"]]
        if not is_allowed[ability_ids].all():
            write_type_abilities(data, unit_type, ability_ids[is_allowed[ability_ids]].tolist())
