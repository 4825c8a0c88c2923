"""Battles: the deaths of a replay, clustered by time and position."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from hbot.replay.format import Replay
from hbot.replay.frames import UnitTable
from hbot.replay.schema import HALLUCINATION, NEUTRAL, POSITION_SCALE, UNIT_COLUMNS

MAX_GAP_SECONDS = 10  # Between successive deaths of one battle, as is the next.
MAX_GAP_CELLS = 24
MAX_COMPARED_DEATHS, MAX_COMPARED_BATTLES = 32, 16  # The latest ones, which bounds the cost of a death.
MAX_ENEMY_DISTANCE = 18  # In cells. A unit that dies farther from every enemy was canceled or has expired.
MIN_WINNING_MARGIN = 0.1  # As a fraction of the greater loss.
EXPIRING_NAMES = frozenset(
    {"MULE", "AutoTurret", "Interceptor", "Nuke"}
)  # The other such types cost nothing.


class Death(NamedTuple):
    loop: int
    unit_id: int
    unit_type: int
    owner: int
    x: float  # In cells, as is the next.
    y: float
    cost: int


@dataclass
class Battle:
    deaths: list[Death] = field(default_factory=list)  # Sorted by loop.

    def get_lost_values(self) -> list[int]:
        """Return the minerals plus gas that owners 1 and 2 lost."""
        return [sum(death.cost for death in self.deaths if death.owner == owner) for owner in (1, 2)]

    def count_losses(self, owner: int) -> Counter[int]:
        """Return the number of deaths of each unit type."""
        return Counter(death.unit_type for death in self.deaths if death.owner == owner)

    def get_winner(self) -> int | None:
        """Return the owner that lost less value, or None if the losses are within `MIN_WINNING_MARGIN`."""
        first, second = self.get_lost_values()
        if abs(first - second) <= MIN_WINNING_MARGIN * max(first, second):
            return None
        return 1 if first < second else 2


def find_battles(replay: Replay) -> list[Battle]:
    """Return the battles in order of their first deaths. Battles at distant positions may overlap in time."""
    battles: list[Battle] = []
    active_battles: list[Battle] = []
    for death in sorted(_iter_combat_deaths(replay)):
        min_loop = death.loop - MAX_GAP_SECONDS * replay.loops_per_second
        active_battles = [
            battle for battle in active_battles if battle.deaths and battle.deaths[-1].loop >= min_loop
        ]
        if nearby_battles := [battle for battle in active_battles if _is_nearby(battle, death, min_loop)]:
            battle = nearby_battles[0]
        else:
            battles.append(battle := Battle())
            active_battles = [*active_battles, battle][-MAX_COMPARED_BATTLES:]
        for other in nearby_battles[1:]:  # `death` connects them.
            battle.deaths, other.deaths = sorted(battle.deaths + other.deaths), []
        battle.deaths.append(death)
    return [battle for battle in battles if battle.deaths]


def _is_nearby(battle: Battle, death: Death, min_loop: float) -> bool:
    latest_deaths = reversed(battle.deaths[-MAX_COMPARED_DEATHS:])
    return any(
        math.dist((other.x, other.y), (death.x, death.y)) <= MAX_GAP_CELLS
        for other in takewhile(lambda other: other.loop >= min_loop, latest_deaths)
    )


def _iter_combat_deaths(replay: Replay) -> Iterator[Death]:
    """Hallucinations and types that cost nothing, such as larvae and broodlings, are left out."""
    death_indices = [index for index, frame in enumerate(replay.frames) if frame.get("deaths")]
    table, columns = UnitTable(), [UNIT_COLUMNS[name] for name in ("owner", "x", "y")]
    for frame in replay.frames[: max(death_indices, default=-1) + 1]:
        table.apply_frame(frame)
        if not (death_loops := {unit_id: loop for loop, unit_id in frame.get("deaths", ())}):
            continue
        owners, xs, ys = table.rows[[*table.present_ids, *death_loops]].T[columns]
        for unit_id, loop in death_loops.items():
            unit = table.get_unit(unit_id)
            type_data = replay.unit_types[str(unit.unit_type)]
            is_ignored = type_data.get("cost") == 0 or type_data["name"] in EXPIRING_NAMES
            if is_ignored or unit.owner == NEUTRAL or unit.flags & HALLUCINATION:
                continue
            distances = np.hypot(xs - unit.x, ys - unit.y)[owners == 3 - unit.owner]
            if (distances <= MAX_ENEMY_DISTANCE * POSITION_SCALE).any():
                x, y = unit.x / POSITION_SCALE, unit.y / POSITION_SCALE
                yield Death(loop, unit_id, unit.unit_type, unit.owner, x, y, type_data.get("cost", 0))
