"""Sending commands, and predicting their effect on a view until the game shows it."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from sc2.bot_ai import BotAI
from sc2.ids.ability_id import AbilityId
from sc2.position import Point2
from sc2.unit import Unit
from sc2.unit_command import UnitCommand

from hbot.bot.full_game.api_ids import get_api_ids
from hbot.bot.full_game.bot_view import BotView
from hbot.game.observation import GAS
from hbot.game.player_stats import MAIN_BASE_RADIUS
from hbot.game.player_view import MAX_VIEW_ORDERS
from hbot.game.tables import flags, records

_QUEUED_CATEGORIES = (records.TRAIN, records.RESEARCH)
_HARVEST_CATEGORIES = (records.GATHER, records.RETURN)


class Command(NamedTuple):
    ability: int  # A dense id.
    tag: int
    target_tag: int
    x: float  # Of the target point or unit, or 0.
    y: float
    is_queued: bool


def send_actions(bot: BotAI, view: BotView, actions: np.ndarray) -> None:
    """Issue rows of `ACTION` through python-sc2, and deduct their costs from the bot's resources."""
    ids = get_api_ids()
    for _, api_id, tag, target_tag, x, y, queue in actions.tolist():
        actor = view.protos[tag]
        ability = ids.ability_data[ids.resolve_ability(ids.unit_types[actor.unit_type], api_id)]
        point = None if math.isnan(x) else Point2((x, y))
        target = Unit(view.protos[target_tag], bot) if target_tag else point
        # python-sc2 and the frameworks on it recognize these orders by their generic ids.
        if ability["category"] in (*_HARVEST_CATEGORIES, records.ATTACK):
            api_id = int(ability["generic_id"]) or api_id
        bot.do(UnitCommand(AbilityId(api_id), Unit(actor, bot), target, bool(queue)))
        bot.minerals -= int(ability["minerals"])
        bot.vespene -= int(ability["vespene"])


def parse_commands(view: BotView, unit_commands: Iterable[UnitCommand]) -> list[Command]:
    """Leave out the commands to units that the view lacks."""
    ids, commands = get_api_ids(), []
    for command in unit_commands:
        if (index := view.index_by_tag.get(tag := command.unit.tag)) is None:
            continue
        unit_type, target = int(view.units["unit_type"][index]), command.target
        ability, target_tag = ids.resolve_ability(unit_type, command.ability.value), getattr(target, "tag", 0)
        target_type, x, y = view.describe_target(target_tag)
        if isinstance(target, Point2):
            x, y = target[:2]
        if ability == ids.smart_ability and ids.type_flags[unit_type] & flags.WORKER and target_tag:
            ability = _resolve_smart_ability(view, unit_type, target_tag, target_type)
            target_tag *= ids.categories[ability] != records.BUILD
        commands.append(Command(ability, tag, target_tag, x, y, command.queue))
    return commands


def _resolve_smart_ability(view: BotView, worker_type: int, target_tag: int, target_type: int) -> int:
    ids = get_api_ids()
    if target_tag in view.index_by_tag and view.protos[target_tag].build_progress < 1:
        return int(ids.type_data["creation_ability"][target_type]) or ids.smart_ability
    is_resource = ids.type_flags[target_type] & (flags.MINERAL_FIELD | flags.GAS_STRUCTURE)
    return int(ids.type_data["gather_ability"][worker_type]) if is_resource else ids.smart_ability


def apply_command(view: BotView, command: Command) -> None:
    """Change the view as the game will: the resources, the supply, the actor's orders and the harvesters."""
    ids, player = get_api_ids(), view.players[0]
    unit, ability = view.units[view.index_by_tag[command.tag]], ids.ability_data[command.ability]
    category, unit_flags = ids.categories[command.ability], ids.type_flags[unit["unit_type"]]
    is_resumption = category == records.BUILD and _has_unit(view, ability["product"], command)
    if not is_resumption:
        player["minerals"] -= ability["minerals"]
        player["vespene"] -= ability["vespene"]
    supply = ids.type_data["food_required"][ability["product"]] * max(ability["product_count"], 1)
    if category == records.WARP_IN:  # Training takes its supply only when it starts.
        player["supply_used"] += supply
    elif category == records.MORPH and ability["intermediate"]:
        player["supply_used"] += supply - ids.type_data["food_required"][unit["unit_type"]]
    if unit_flags & flags.STRUCTURE and category == records.CAST:
        unit["energy"] -= ability["energy"]
        effect = ids.effect_data[ability["effect"]]
        if effect["opcode"] == records.APPLY_BUFF and command.target_tag in view.index_by_tag:
            view.units["buffs"][view.index_by_tag[command.target_tag]] |= 1 << effect["buff"]
    elif unit_flags & flags.STRUCTURE and category < records.BUILD:
        pass  # A rally point or a cancellation adds no order.
    elif unit["order_count"] and (command.is_queued or category in _QUEUED_CATEGORIES):
        unit["abilities"][min(unit["order_count"], MAX_VIEW_ORDERS - 1)] = command.ability
        unit["order_count"] += 1
        if category == records.BUILD and not command.target_tag:
            view.queued_sites.append((int(ability["product"]), command.x, command.y))
    else:
        _count_harvester(view, unit, -1)
        unit["abilities"] = records.NONE
        unit["abilities"][0], unit["order_count"], unit["order_progress"] = command.ability, 1, 0
        unit["order_target"], unit["order_x"], unit["order_y"] = command.target_tag, command.x, command.y
        unit["order_target_type"] = view.describe_target(command.target_tag)[0]
        _count_harvester(view, unit, 1)


def has_product(view: BotView, command: Command) -> bool:
    """Whether what `command` builds or warps in, or what that becomes when complete, is at its point."""
    ids = get_api_ids()
    product = ids.ability_data["product"][command.ability]
    variants = product, ids.type_data["completed_type"][product], ids.type_data["rich_type"][product]
    return any(_has_unit(view, unit_type, command) for unit_type in variants if unit_type)


def _has_unit(view: BotView, unit_type: int, command: Command) -> bool:
    units = view.units
    is_near = (np.abs(units["x"] - command.x) < 1) & (np.abs(units["y"] - command.y) < 1)
    return bool((units["unit_type"][is_near] == unit_type).any())


def _count_harvester(view: BotView, worker: np.void, change: int) -> None:
    """Add `change` to the harvesters of the structure that `worker` serves, if it harvests."""
    ids, units = get_api_ids(), view.units
    if ids.categories[worker["abilities"][0]] not in _HARVEST_CATEGORIES:
        return
    if ids.type_flags[worker["unit_type"]] & flags.SHARES_MINERAL_FIELD:
        return
    is_returning = ids.categories[worker["abilities"][0]] == records.RETURN
    is_on_gas = (
        worker["cargo"] == GAS
        if is_returning
        else ids.type_flags[worker["order_target_type"]] & flags.GAS_STRUCTURE
    )
    is_structure = ids.type_data["flags"][units["unit_type"]] & (
        flags.GAS_STRUCTURE if is_on_gas else flags.TOWNHALL
    )
    x, y = (worker["x"], worker["y"]) if is_returning else (worker["order_x"], worker["order_y"])
    distances = np.where(is_structure, np.hypot(units["x"] - x, units["y"] - y), np.inf)
    if distances[index := distances.argmin()] < MAIN_BASE_RADIUS and units["build_progress"][index] >= 1:
        units["harvesters"][index] += change
