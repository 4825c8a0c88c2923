"""Workers on gas belong to the host bot, unless the hierarchy has an option that assigns them."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from hbot.game import ability_types, unit_types
from hbot.game.observation import GAS

if TYPE_CHECKING:  # A kernel's cache key covers the modules that its functions import.
    from hbot.game.maps import OptionSpec


def manages_gas(specs: Iterable["OptionSpec"]) -> bool:
    return any(
        (order.ability, order.target_type) == (ability_types.GATHER, unit_types.REFINERY)
        for spec in specs
        for order in spec.orders
    )


def is_gas_worker(unit: Any) -> Any:
    """For a row or a table of `UNIT`. A worker inside a refinery is not observed, so it has no row."""
    order = unit["order"]
    outbound = (unit["target_unit_type"] == unit_types.REFINERY) | (order == ability_types.BUILD_REFINERY)
    # A host that speeds up harvesting puts a move order before the return.
    returning = (unit["cargo"] == GAS) & ((order == ability_types.RETURN) | (order == ability_types.MOVE))
    return (unit["unit_type"] == unit_types.SCV) & (outbound | returning)
