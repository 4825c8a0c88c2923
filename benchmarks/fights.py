"""Replays real attack-move fights in the simulator: python -m benchmarks.fights FILE [--json]

`attack_move.fights` in the file has rows of: each side's unit counts by type, the winning side, its
survivors, and whether that count is exact. `attack_move.units` has the unit values of that game version.
The sides start at (10, 16) and (22, 16), and every 8 loops their idle units attack-move to (16, 16).
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.arena import Arena, Group, create_overrides
from hbot.game.tables.loader import load_tables

START_POSITIONS, CENTER, ORDER_PERIOD = ((10, 16), (22, 16)), (16, 16), 8
CLOSE_COST_RATIO = 1.5
BATCH_SIZE, MIRROR_FIGHT_COUNT = 64, 400
SLICES = {"all": slice(None), "even": slice(0, None, 2), "odd": slice(1, None, 2)}

type Army = dict[str, int]


class Outcome(NamedTuple):
    winner: int | None  # Side 0 or 1, or None for a tie or a timeout.
    surviving_share: float  # Of the winner's units. It is negative if side 1 wins.


def create_outcome(armies: Sequence[Army], winner: int, survivor_count: int) -> Outcome:
    return Outcome(winner, (1 - 2 * winner) * survivor_count / sum(armies[winner].values()))


def simulate_fights(fights: Sequence[Sequence[Army]], overrides: dict[str, Any]) -> Iterator[Outcome]:
    """Each fight's seed is its index. The real order of spawning is unknown, so the sides alternate."""
    arena = Arena(min(len(fights), BATCH_SIZE), overrides)
    for batch in batched(enumerate(fights), BATCH_SIZE):
        for env_index, (seed, armies) in enumerate(batch):
            groups = [
                Group(side + 1, type_name, count, START_POSITIONS[side])
                for side in (seed % 2, 1 - seed % 2)
                for type_name, count in armies[side].items()
            ]
            arena.start_fight(env_index, groups, seed)
        while not arena.simulator.terminated.all():
            for owner in (1, 2):
                arena.order_attack_move(owner, arena.select_idle_units(owner), CENTER)
            arena.advance(ORDER_PERIOD)
        for env_index, (_, armies) in enumerate(batch):
            if (owner := int(arena.simulator.winners[env_index])) in (1, 2):
                survivor_count = arena.count_units(env_index, owner, armies[owner - 1])
                yield create_outcome(armies, owner - 1, survivor_count)
            else:
                yield Outcome(None, 0.0)


def compute_cost(army: Army) -> int:
    units = load_tables().units
    return sum(count * (units[name]["minerals"] + units[name]["vespene"]) for name, count in army.items())


def compute_mean(values: np.ndarray) -> float | None:
    return round(float(values.mean()), 4) if len(values) else None


def compare_outcomes(rows: Sequence[Any], outcomes: Sequence[Outcome]) -> dict[str, float | None]:
    real_outcomes = [create_outcome(row[:2], row[2], row[3]) for row in rows]
    pairs = list(zip(real_outcomes, outcomes, strict=True))
    is_correct = np.array([real.winner == simulated.winner for real, simulated in pairs])
    errors = np.array([abs(real.surviving_share - simulated.surviving_share) for real, simulated in pairs])
    costs = np.array([[compute_cost(army) for army in row[:2]] for row in rows])
    is_close = costs.max(axis=1) <= CLOSE_COST_RATIO * costs.min(axis=1)
    is_exact = np.array([row[4] for row in rows], bool)
    return {
        "fight_count": len(rows),
        "close_fight_count": int(is_close.sum()),
        "exact_fight_count": int(is_exact.sum()),
        "undecided_fight_count": sum(outcome.winner is None for outcome in outcomes),
        "winner_accuracy": compute_mean(is_correct),
        "close_winner_accuracy": compute_mean(is_correct[is_close]),
        "surviving_share_error": compute_mean(errors[is_exact]),
    }


def measure_mirror_fights(armies: Sequence[Army], overrides: dict[str, Any]) -> dict[str, float | None]:
    """Return each side's share of the decided fights of an army against its copy."""
    outcomes = simulate_fights([(army, army) for army in armies], overrides)
    winners = np.array([outcome.winner for outcome in outcomes if outcome.winner is not None])
    shares = {f"mirror_side_{side}_share": compute_mean(winners == side) for side in (0, 1)}
    return {"mirror_fight_count": len(armies), "mirror_decided_count": len(winners)} | shares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--indices", choices=SLICES, default="all", help="which fights, by their index")
    parser.add_argument("--sample", type=int, metavar="COUNT", help="use a random sample of those fights")
    arguments = parser.parse_args()
    source = json.loads(arguments.file.read_bytes())["attack_move"]
    rows, overrides = source["fights"][SLICES[arguments.indices]], create_overrides(source["units"])
    order = np.random.default_rng(0).permutation(len(rows))
    mirror_armies = [rows[index][index % 2] for index in np.resize(order, MIRROR_FIGHT_COUNT)]
    rows = [rows[index] for index in sorted(order[: arguments.sample])]
    metrics = compare_outcomes(rows, list(simulate_fights([row[:2] for row in rows], overrides)))
    metrics |= measure_mirror_fights(mirror_armies, overrides)
    lines = (f"{name:25} {value}" for name, value in metrics.items())
    print(json.dumps(metrics) if arguments.json else "\n".join(lines))


if __name__ == "__main__":
    main()
