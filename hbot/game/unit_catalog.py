"""What map files need to know about unit types, without building the simulator's record of game data."""

from functools import cache
from typing import NamedTuple

from hbot.game import unit_types
from hbot.game.tables.definitions import read_definitions
from hbot.game.tables.overrides import match_unit_name
from hbot.game.tables.record_builder import assign_dense_ids


class CatalogEntry(NamedTuple):
    name: str
    dense_id: int
    api_id: int
    observed_id: int  # Its id in `hbot.game.unit_types`.
    width: int  # Of the footprint; 0 if it has none.
    height: int
    bottom_left_bevel: int
    top_left_bevel: int
    flags: frozenset[str]
    resource_amount: int
    is_neutral: bool
    is_mobile: bool
    is_constructible: bool
    needs_builder: bool  # An SCV stays with it until it is complete.


@cache
def get_catalog() -> dict[str, CatalogEntry]:
    """Return the entries by name, in the order of their dense ids."""
    units, abilities, *_ = read_definitions()
    build_styles = {
        name: ability.get("build_style", "BUILDER_STAYS")
        for ability in abilities.values()
        if ability["category"] == "BUILD"
        for name in (ability["product"], units[ability["product"]].get("rich_type"))
    }
    dense_ids = assign_dense_ids(units)
    return {
        name: CatalogEntry(
            name=name,
            dense_id=dense_ids[name],
            api_id=unit["api_id"],
            observed_id=unit_types.UNIT_TYPE_BY_NAME.get(unit.get("observed_type") or name, unit_types.OTHER),
            width=unit.get("width", 0),
            height=unit.get("height", 0),
            bottom_left_bevel=unit.get("bottom_left_bevel", 0),
            top_left_bevel=unit.get("top_left_bevel", 0),
            flags=frozenset(unit["flags"]),
            resource_amount=unit.get("resource_amount", 0),
            is_neutral=unit["race"] == "NoRace",
            is_mobile=unit["speed"] > 0,
            is_constructible=name in build_styles,
            needs_builder=build_styles.get(name) == "BUILDER_STAYS",
        )
        for name, unit in units.items()
    }


def get_dense_id(name: str) -> int:
    return get_catalog()[name].dense_id


def find_dense_ids(flag: str) -> list[int]:
    """Return the types that have `flag`, a name in `hbot.game.tables.flags`."""
    return [entry.dense_id for entry in get_catalog().values() if flag in entry.flags]


def match_type_name(name: str) -> str:
    """Return the spelling of `name` in the catalog. Raises HbotError if there is none."""
    return name if name in get_catalog() else match_unit_name(name, get_catalog())
