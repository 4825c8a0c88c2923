"""Data derived from a replay: a player's build order, time per option and supply blocks."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import count, groupby, pairwise
from operator import itemgetter
from typing import Any, NamedTuple

from hbot.game.unit_types import MAX_SUPPLY
from hbot.replay.format import Player, Replay
from hbot.replay.formatting import sanitize_text
from hbot.replay.frames import UnitTable
from hbot.replay.schema import HALLUCINATION, UNIT_COLUMNS, Frame, FrameStats

WAIT_NAME = "Wait"
UNLISTED_SUFFIXES = ("Egg", "Cocoon", "Interceptor")  # Types that have a cost, but that a build order omits.

Decision = dict[str, Any]


class BuildOrderEntry(NamedTuple):
    """A structure when it starts, a morph or an upgrade when it completes, or a frame's units of one type."""

    loop: int
    supply: int
    name: str
    unit_count: int


class OptionTime(NamedTuple):
    name: str
    is_scripted: bool
    selection_count: int
    loops: int


def get_last_loop(replay: Replay) -> int:
    return int(replay.frames[-1]["loop"])


def get_observed_player_ids(replay: Replay) -> list[int]:
    """Return the players from whose observations `replay` was recorded. Only they have statistics."""
    return [player_id for player_id, row in enumerate(replay.frames[0]["stats"], 1) if row is not None]


def get_stats(frame: Frame, player_id: int) -> FrameStats:
    return FrameStats(*frame["stats"][player_id - 1])


def get_action_names(player: Player) -> list[str]:
    """Return the names of the controller's actions, indexed by a decision's `choice`."""
    return [WAIT_NAME, *(sanitize_text(option["name"]) for option in player.options)]


def is_scripted(player: Player, action: int) -> bool:
    return action > 0 and player.options[action - 1]["scripted"]


def merge_channels(player: Player) -> list[Decision]:
    """Return the decisions as one sequence, without the waits during which another channel runs an option."""
    decisions, busy_channels = [], set()
    for decision in player.decisions:
        if decision["choice"]:
            busy_channels.add(decision.get("channel", 0))
        else:
            busy_channels.discard(decision.get("channel", 0))
        if decision["choice"] or not busy_channels:
            decisions.append(decision)
    return decisions


def find_decision(decisions: list[Decision], loop: int) -> Decision | None:
    """Return the last of `decisions` at or before `loop`."""
    decision_count = bisect_right(decisions, loop, key=itemgetter("loop"))
    return decisions[decision_count - 1] if decision_count else None


def get_probabilities(decision: Decision) -> dict[int, float]:
    """Return the probabilities that `decision` stores, by action."""
    return dict(zip(decision.get("actions") or count(), decision.get("probabilities", ()), strict=False))


def describe_decision(player: Player, decision: Decision | None) -> str:
    if decision is None:
        return ""
    action = decision["choice"]
    name = sanitize_text(player.options[action - 1]["name"]) if action else WAIT_NAME
    state_prefix = f"{sanitize_text(decision['state'])}: " if "state" in decision else ""
    return state_prefix + name + " (scripted)" * is_scripted(player, action)


def get_mask_changes(player: Player) -> list[Decision]:
    """Return each `loop` at which the displayed `mask` changes; it is None where there is none.

    A state records a mask only when it acts, so a wait takes the next mask of its state, or else the last.
    """
    channels = {decision.get("channel", 0) for decision in player.decisions if "mask" in decision}
    decisions = (decision for decision in player.decisions if decision.get("channel", 0) in channels)
    masked_decisions = []
    for _, group in groupby(decisions, lambda decision: decision.get("state")):
        state_decisions = list(group)[::-1]
        mask = next((decision["mask"] for decision in state_decisions if "mask" in decision), None)
        entries = [
            {"loop": decision["loop"], "mask": (mask := decision.get("mask", mask))}
            for decision in state_decisions
        ]
        masked_decisions += reversed(entries)
    return [next(group) for _, group in groupby(masked_decisions, itemgetter("mask"))]


def get_build_orders(replay: Replay) -> dict[int, list[BuildOrderEntry]]:
    """Return the build order of each observed player, by player id."""
    build_orders: dict[int, list[BuildOrderEntry]] = {key: [] for key in get_observed_player_ids(replay)}
    for frame, owner, name, is_complete in _iter_created_units(replay):
        if owner not in build_orders:
            continue
        entries, stats = build_orders[owner], get_stats(frame, owner)
        if is_complete and not stats.supply_cap:
            continue  # The player has no base, so the map spawned the unit.
        if is_complete and entries and (entries[-1].loop, entries[-1].name) == (frame["loop"], name):
            entries[-1] = entries[-1]._replace(unit_count=entries[-1].unit_count + 1)
        else:
            entries.append(BuildOrderEntry(frame["loop"], stats.supply_used, name, 1))
    for player_id, entries in build_orders.items():
        for upgrade in replay.players[player_id - 1].upgrades:
            if frame_count := bisect_right(replay.frames, upgrade["loop"] - 1, key=itemgetter("loop")):
                supply = get_stats(replay.frames[frame_count - 1], player_id).supply_used
                entries.append(BuildOrderEntry(upgrade["loop"], supply, sanitize_text(upgrade["name"]), 1))
        entries.sort(key=itemgetter(0))
    return build_orders


def get_option_times(player: Player, last_loop: int) -> list[OptionTime]:
    """Return an entry for the wait action and each option, summed over channels; none without decisions."""
    if not player.decisions:
        return []
    names = get_action_names(player)
    selection_counts, loops = [0] * len(names), [0] * len(names)
    end_loops: dict[int, int] = {}  # By channel.
    for decision in reversed(player.decisions):
        channel, start_loop = decision.get("channel", 0), min(decision["loop"], last_loop)
        selection_counts[decision["choice"]] += 1
        loops[decision["choice"]] += end_loops.get(channel, last_loop) - start_loop
        end_loops[channel] = start_loop
    return [
        OptionTime(name, is_scripted(player, action), selection_counts[action], loops[action])
        for action, name in enumerate(names)
    ]


def is_supply_blocked(stats: FrameStats) -> bool:
    """Return whether the supply used has reached a cap that is below `MAX_SUPPLY`."""
    return 0 < stats.supply_cap < MAX_SUPPLY and stats.supply_used >= stats.supply_cap


def get_supply_blocks(replay: Replay, player_id: int) -> list[tuple[int, int]]:
    """Return the start and end loop of each supply block."""
    blocks: list[tuple[int, int]] = []
    for frame, next_frame in pairwise(replay.frames):
        if is_supply_blocked(get_stats(frame, player_id)):
            start_loop = blocks.pop()[0] if blocks and blocks[-1][1] == frame["loop"] else frame["loop"]
            blocks.append((start_loop, next_frame["loop"]))
    return blocks


def _iter_created_units(replay: Replay) -> Iterator[tuple[Frame, int, str, bool]]:
    """Yield the frame, owner, type name and completeness of each new unit and each paid morph.

    The starting units are left out, and so are types that cost nothing, such as larvae and broodlings.
    """
    table = UnitTable()
    costs_by_id: dict[int, int] = {}
    listed_types = {
        int(type_id): (sanitize_text(data["name"]), data.get("cost", 0))
        for type_id, data in replay.unit_types.items()
        if data.get("cost") != 0 and not data["name"].endswith(UNLISTED_SUFFIXES)
    }
    columns = [UNIT_COLUMNS[name] for name in ("id", "unit_type", "owner", "build_progress", "flags")]
    for frame in replay.frames:
        for unit_id, unit_type, owner, build_progress, flags in table.apply_frame(frame)[:, columns].tolist():
            if unit_type in listed_types and listed_types[unit_type][1] > costs_by_id.get(unit_id, -1):
                name, costs_by_id[unit_id] = listed_types[unit_type]
                if frame is not replay.frames[0] and not flags & HALLUCINATION:
                    yield frame, owner, name, build_progress >= 100
