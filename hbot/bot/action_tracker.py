"""Sending actions through python-sc2 and tracking them: the real game may apply one late, or never."""

import math
from typing import NamedTuple

import numpy as np
from s2clientprotocol import raw_pb2
from sc2.bot_ai import BotAI
from sc2.ids.ability_id import AbilityId
from sc2.position import Point2
from sc2.unit import Unit
from sc2.unit_command import UnitCommand

from hbot.bot.observation_adapter import Placement
from hbot.game import ability_types, unit_types

ACK_TIMEOUT_LOOPS, ACK_TIMEOUT_OBSERVATIONS = 16, 2  # Both must elapse before a purchase counts as lost.
PLACEMENT_BLOCK_LOOPS = 480


class _Purchase(NamedTuple):
    tag: int
    ability: int
    backlog: float  # Of the unit's orders with that ability, when this one was issued.
    game_loop: int


class ActionTracker:
    def __init__(self) -> None:
        self._pending_purchases: list[_Purchase] = []
        self._observation_count = 0
        self._placement_loops: dict[Placement, int] = {}

    def send_actions(self, bot: BotAI, actions: np.ndarray) -> None:
        units = _get_units_by_tag(bot) if len(actions) else {}
        for _, ability, tag, target_tag, x, y, queue in actions.tolist():
            point = None if np.isnan(x) else Point2((x, y))
            target = Unit(units[target_tag], bot) if target_tag else point
            # python-sc2 sends the generic id of every ability but Move.
            generic_id = ability_types.ABILITY_DATA[ability].generic_id * (ability != ability_types.MOVE)
            bot.do(UnitCommand(AbilityId(generic_id or ability), Unit(units[tag], bot), target, bool(queue)))
            bot.minerals -= int(unit_types.MINERAL_COST[ability_types.PRODUCT[ability]])

    def track_actions(self, commands: list[UnitCommand], game_loop: int) -> None:
        """Only purchases are tracked, since repeating any other command costs nothing."""
        self._observation_count = 0
        for command in commands:
            if not command.queue:
                self._unblock_placements(command.unit._proto)
            ability = command.ability.value
            if ability in ability_types.ABILITY_DATA and (product := ability_types.PRODUCT[ability]):
                backlog = _get_backlog(command.unit._proto, ability)
                self._pending_purchases.append(_Purchase(command.unit.tag, ability, backlog, game_loop))
                if isinstance(command.target, Point2):
                    self._placement_loops[
                        command.target.x, command.target.y, int(unit_types.WIDTH[product])
                    ] = game_loop

    def has_pending_purchase(self, bot: BotAI) -> bool:
        """Return whether a purchase may still be in flight, so that acting now could duplicate it."""
        if not self._pending_purchases:
            return False
        self._observation_count += 1
        units = _get_units_by_tag(bot)
        self._pending_purchases = [
            purchase
            for purchase in self._pending_purchases
            if purchase.tag in units and not _is_acknowledged(purchase, units[purchase.tag])
        ]
        return any(
            self._observation_count < ACK_TIMEOUT_OBSERVATIONS
            or bot.state.game_loop < purchase.game_loop + ACK_TIMEOUT_LOOPS
            for purchase in self._pending_purchases
        )

    def expire_pending(self) -> bool:
        """Drop the purchases that were never acknowledged, and return whether there were any."""
        expired_purchases, self._pending_purchases = self._pending_purchases, []
        return bool(expired_purchases)

    def get_blocked_placements(self, game_loop: int) -> list[Placement]:
        """Return the recently ordered placements. An empty one has an obstacle that no grid shows."""
        self._placement_loops = {
            placement: order_loop
            for placement, order_loop in self._placement_loops.items()
            if game_loop < order_loop + PLACEMENT_BLOCK_LOOPS
        }
        return list(self._placement_loops)

    def _unblock_placements(self, unit: raw_pb2.Unit) -> None:
        """A build order that a new command replaces has not failed, so it implies no obstacle."""
        for order in unit.orders:
            if order.ability_id in ability_types.ABILITY_DATA and ability_types.IS_BUILD[order.ability_id]:
                target = order.target_world_space_pos
                for placement in list(self._placement_loops):
                    if math.dist(placement[:2], (target.x, target.y)) < 1:  # The game snaps it to the grid.
                        del self._placement_loops[placement]


def _get_units_by_tag(bot: BotAI) -> dict[int, raw_pb2.Unit]:
    return {unit.tag: unit for unit in bot.state.observation_raw.units}


def _get_backlog(unit: raw_pb2.Unit, ability: int) -> float:
    return sum(1 - order.progress for order in unit.orders if order.ability_id == ability)


def _is_acknowledged(purchase: _Purchase, unit: raw_pb2.Unit) -> bool:
    """A build order may have replaced one with the same ability, while a production queue must have grown."""
    previous_backlog = 0 if ability_types.IS_BUILD[purchase.ability] else purchase.backlog
    return _get_backlog(unit, purchase.ability) > previous_backlog
