"""Plays python-sc2's 12 example bots against each other, and samples the tournament's memory.

python -m benchmarks.tournament PYTHON_SC2/examples [FLAG]...: the flags are passed to `hbot tournament`.
"""

import sys
from pathlib import Path

from benchmarks.match import CLI, print_memory, run_and_sample

BOT_FILES = {
    "Terran": ("proxy_rax", "cyclone_push", "onebase_battlecruiser", "mass_reaper"),
    "Zerg": ("zerg_rush", "hydralisk_push", "banes_banes_banes", "onebase_broodlord"),
    "Protoss": ("cannon_rush", "warpgate_push", "threebase_voidray"),
}

if __name__ == "__main__":
    examples, flags = Path(sys.argv[1]), sys.argv[2:]
    players = [
        f"{race}:{examples / race.lower() / name}.py" for race, names in BOT_FILES.items() for name in names
    ]
    players.append(f"Terran:{examples / 'worker_rush.py'}")
    command = [sys.executable, str(CLI), "tournament", *(f"--player={player}" for player in players), *flags]
    seconds, samples = run_and_sample(command, sys.stdout)
    print(f"{seconds:.0f} s")
    print_memory(samples)
