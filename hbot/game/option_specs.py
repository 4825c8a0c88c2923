"""A map's `[option]` table, as the specification of a learned option."""

from dataclasses import dataclass

from hbot.errors import HbotError
from hbot.game import ability_types, map_schema, unit_types
from hbot.validation import match_key_choice

FLAT = "flat"
DEFAULT_CHANNEL = "main"
RESERVED_OPTION_NAMES = ("wait", "controller", FLAT)
_TYPE_NAMES = {unit_type: name for name, unit_type in unit_types.UNIT_TYPE_BY_NAME.items()}


@dataclass(frozen=True)
class OrderSpec:
    """An order that an agent may issue: an ability, the unit type that uses it, and its target's type."""

    ability: int
    actor_type: int
    target_type: int = unit_types.NONE


@dataclass(frozen=True)
class OptionSpec:
    """A learned option. It may start if its first order is legal and any of `initiation_any` is positive."""

    name: str
    orders: tuple[OrderSpec, ...]
    max_game_loops: int  # The time limit of its training map.
    initiation_any: tuple[str, ...] = ()  # Names of player statistics.
    step_penalties: tuple[tuple[str, float], ...] = ()  # Training penalty per step, per unit of a statistic.
    no_op_penalty: float = 0  # Per step without an order.
    distance_penalty: float = 0  # Per cell between the main base and an order's target.
    steps_after_action: int = 1  # Steps that training skips after an order, to credit it with their rewards.
    budget_multiplier: float = 1  # Scales the number of training timesteps.
    has_fog: bool = False  # Its training map has fog, so it keeps a visibility memory.
    channel: str = DEFAULT_CHANNEL  # Options on different channels run concurrently.

    @property
    def is_per_unit(self) -> bool:
        """A per-unit option commands every marine at each step. Other options issue one order per step."""
        return bool(self.orders) and self.orders[0].actor_type == unit_types.MARINE


def build_option(table: map_schema.OptionTable, name: str, map_file: map_schema.MapFile) -> OptionSpec:
    if name.casefold() in RESERVED_OPTION_NAMES:
        raise HbotError(f"option cannot be named {name!r}, which is reserved; rename the file")
    if "=" in name or name != name.strip() or not name.isprintable():
        raise HbotError(
            f"option cannot be named {name!r}, which `--option NAME=FILE` cannot express; rename the file "
            "without '=', unprintable characters or surrounding spaces"
        )
    orders = tuple(
        _build_order(order, f"option.orders[{table_number}]")
        for table_number, order in enumerate(table.orders, 1)
    )
    if len({order.actor_type == unit_types.MARINE for order in orders}) > 1:
        raise HbotError("option.orders must all be for marines, or none of them; split them into two options")
    if len(set(orders)) < len(orders):
        raise HbotError("option.orders has one order twice; remove one")
    penalties = table.step_penalties
    return OptionSpec(
        name=name,
        orders=orders,
        max_game_loops=map_file.max_game_loops,
        initiation_any=table.initiation_any,
        step_penalties=tuple((stat, penalties[stat]) for stat in map_schema.STAT_NAMES if stat in penalties),
        no_op_penalty=table.no_op_penalty,
        distance_penalty=table.distance_penalty,
        steps_after_action=table.steps_after_action,
        budget_multiplier=table.budget_multiplier,
        has_fog=map_file.fog,
    )


def _build_order(table: map_schema.OrderTable, key: str) -> OrderSpec:
    ability = map_schema.LEARNABLE_ABILITIES[table.ability]
    is_per_unit = ability in (ability_types.MOVE, ability_types.ATTACK)
    actor_type = unit_types.MARINE if is_per_unit else ability_types.ABILITY_DATA[ability].actor_types[0]
    match_key_choice(f"{key}.unit", table.actor_type, [_TYPE_NAMES[actor_type]])
    target_types = {
        _TYPE_NAMES[unit_type]: unit_type for unit_type in map_schema.TARGET_TYPES_BY_ABILITY.get(ability, ())
    }
    if table.target_type is None:
        if target_types and not is_per_unit:  # A marine's order without a target has a direction.
            raise HbotError(f"{key}.target is missing; choose from {', '.join(target_types)}")
        return OrderSpec(ability, actor_type)
    if not target_types:
        raise HbotError(
            f"{key}.target = {table.target_type!r:.40} does not apply to {table.ability}; remove it"
        )
    target_name = match_key_choice(f"{key}.target", table.target_type, target_types)
    return OrderSpec(ability, actor_type, target_types[target_name])
