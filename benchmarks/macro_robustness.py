"""What scripted options, and late or lost commands, cost the macro through python-sc2.

python -m benchmarks.macro_robustness [--agent AGENT] [--games N] [--each-family]

Each seed has its own terrain and goal. A change is that of the total time to the goals, in the simulator.
"""

import argparse
from collections.abc import Sequence

import hbot
from benchmarks.fault_injection import LatencyBackend
from hbot.bot.standalone_bot import create_minimal_bot
from hbot.game.duel import RACES
from hbot.game.maps import load_map
from hbot.launcher.backends import SimulatorBackend
from hbot.macro.catalog import get_catalog

FIRST_SEED = 1000
LATE_GAME_STEP = 8


class ShortStepBot(hbot.HBot):
    async def on_start(self) -> None:
        await super().on_start()
        self._assigned_game_step, self.client.game_step = -1, LATE_GAME_STEP


def measure_loops(
    race: str, agent: str, games: int, families: Sequence[str] = (), late_step: int = 0
) -> list[int]:
    """With `late_step`, the bot takes steps of that many loops, and each command arrives a step late."""
    game_map, loops = load_map("Macro"), []
    for seed in range(FIRST_SEED, FIRST_SEED + games):
        create_bot = ShortStepBot if late_step == LATE_GAME_STEP else create_minimal_bot
        bot = create_bot("Macro", agent=agent, options=dict.fromkeys(families, "scripted"))
        backend = LatencyBackend(game_map) if late_step else SimulatorBackend(game_map)
        loops.append(hbot.play(bot, backend, race=race, seed=seed).loops)
    return loops


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agent", default="options")
    parser.add_argument("--games", type=int, default=20, help="for each race and condition")
    parser.add_argument("--each-family", action="store_true", help="also swap each family alone")
    arguments = parser.parse_args()
    for race in RACES:
        families = list(dict.fromkeys(option.family for option in get_catalog(race).options[1:]))
        conditions = {
            "every family scripted": (families, 0),
            f"{LATE_GAME_STEP} loops late, 5% lost": ((), LATE_GAME_STEP),
            "16 loops late, 5% lost": ((), 16),
        }
        conditions |= {f"{family} scripted": ([family], 0) for family in families if arguments.each_family}
        baseline = measure_loops(race, arguments.agent, arguments.games)
        for name, condition in conditions.items():
            loops = measure_loops(race, arguments.agent, arguments.games, *condition)
            worst = max(count / base for count, base in zip(loops, baseline, strict=True)) - 1
            print(f"{race}, {name}: {sum(loops) / sum(baseline) - 1:+.1%}, at worst {worst:+.1%}", flush=True)


if __name__ == "__main__":
    main()
