"""Tracks the macro's commands, which the real game may apply late or never, and its builders' sites."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from hbot.bot.action_tracker import ACK_TIMEOUT_LOOPS, ACK_TIMEOUT_OBSERVATIONS, PLACEMENT_BLOCK_LOOPS
from hbot.bot.full_game.api_ids import get_api_ids
from hbot.bot.full_game.bot_view import BotView
from hbot.bot.full_game.commands import Command, apply_command, has_product
from hbot.game.tables import records
from hbot.macro.player import RETRY_LOOPS, MacroPlayer

ARRIVAL_DISTANCE = 5  # A builder that loses its order this near to its site was refused, not reassigned.


class _SentCommand(NamedTuple):
    command: Command
    option: int
    actor: np.void  # Its row of the view before the command.
    game_loop: int
    observation_index: int


class CommandTracker:
    """The first loss of a command is taken for an accident, and the second in a row for a rejection."""

    def __init__(self, player: MacroPlayer) -> None:
        self._memory = player.memory
        self._unconfirmed: list[_SentCommand] = []
        self._sites: dict[int, Command] = {}  # By the tag of a builder that is on its way.
        self._loss_counts = Counter[int]()  # By option.
        self._observation_index = self._last_game_loop = 0

    def record_observation(self, game_loop: int) -> None:
        self._observation_index += game_loop != self._last_game_loop
        self._last_game_loop = game_loop

    def track_command(self, view: BotView, command: Command, option: int) -> None:
        actor = view.units[view.index_by_tag[command.tag]].copy()
        self._unconfirmed.append(
            _SentCommand(command, option, actor, view.game_loop, self._observation_index)
        )
        self._sites.pop(command.tag, None)
        self.apply_command(view, command)

    def apply_command(self, view: BotView, command: Command) -> None:
        """Also record the cooldown of a warp gate or a creep tumor, which no observation shows."""
        apply_command(view, command)
        ids = get_api_ids()
        cooldown = ids.ability_data["cooldown"][command.ability]
        if cooldown and ids.categories[command.ability] in (records.WARP_IN, records.BUILD):
            self._memory.ready_loops[0][command.tag] = view.game_loop + cooldown

    def update_view(self, view: BotView) -> None:
        """Apply the commands that may still be in flight to a new view, so that none is duplicated."""
        self._block_refused_sites(view)
        sent_commands, self._unconfirmed = self._unconfirmed, []
        for sent in sent_commands:
            command = sent.command
            if _is_confirmed(view, sent):
                del self._loss_counts[sent.option]
                if get_api_ids().categories[command.ability] == records.BUILD:
                    self._sites[command.tag] = command
            elif (
                self._observation_index < sent.observation_index + ACK_TIMEOUT_OBSERVATIONS
                or view.game_loop < sent.game_loop + ACK_TIMEOUT_LOOPS
            ):
                self._unconfirmed.append(sent)
            else:
                self._record_loss(view, sent)
        for sent in self._unconfirmed:
            apply_command(view, sent.command)

    def _record_loss(self, view: BotView, sent: _SentCommand) -> None:
        command, ready_loops = sent.command, self._memory.ready_loops[0]
        self._loss_counts[sent.option] += 1
        is_rejected = self._loss_counts[sent.option] > 1
        if command.tag in ready_loops:
            ready_loops[command.tag] = view.game_loop + RETRY_LOOPS * is_rejected
        if not is_rejected:
            return
        if command.x and not command.target_tag:
            self._memory.placers[0].block_position(
                command.x, command.y, view.game_loop + PLACEMENT_BLOCK_LOOPS
            )
        if sent.option < self._memory.retry_loops.shape[1]:
            self._memory.retry_loops[0, sent.option] = view.game_loop + RETRY_LOOPS

    def _block_refused_sites(self, view: BotView) -> None:
        """A site can have an obstacle that no observation shows, such as a burrowed unit."""
        for tag, command in list(self._sites.items()):
            builder = view.units[view.index_by_tag[tag]] if tag in view.index_by_tag else None
            if has_product(view, command) or builder is None:
                del self._sites[tag]
            elif command.ability not in builder["abilities"]:
                del self._sites[tag]
                if math.hypot(builder["x"] - command.x, builder["y"] - command.y) < ARRIVAL_DISTANCE:
                    until_loop = view.game_loop + PLACEMENT_BLOCK_LOOPS
                    self._memory.placers[0].block_position(command.x, command.y, until_loop)


def _is_confirmed(view: BotView, sent: _SentCommand) -> bool:
    """An actor that has disappeared or morphed needs no prediction either."""
    ids, command, before = get_api_ids(), sent.command, sent.actor
    index = view.index_by_tag.get(command.tag)
    if index is None or (actor := view.units[index])["unit_type"] != before["unit_type"]:
        return True
    category = ids.categories[command.ability]
    if category in (records.TRAIN, records.RESEARCH):
        return _get_backlog(actor, command.ability) > _get_backlog(before, command.ability)
    if category == records.GATHER:  # A worker with cargo may return it first.
        has_turned = ids.categories[actor["abilities"][0]] == records.RETURN and not before["order_count"]
        return bool(has_turned or math.hypot(actor["order_x"] - command.x, actor["order_y"] - command.y) < 3)
    if category in (records.BUILD, records.WARP_IN) and command.ability not in actor["abilities"]:
        return before["abilities"][0] == command.ability or has_product(view, command)
    has_cast = actor["energy"] < before["energy"] - ids.ability_data["energy"][command.ability] / 2
    return bool(has_cast or command.ability in actor["abilities"] or command.ability == ids.smart_ability)


def _get_backlog(actor: np.void, ability: int) -> float:
    abilities = actor["abilities"].tolist()
    return abilities.count(ability) - float(actor["order_progress"]) * (abilities[0] == ability)
