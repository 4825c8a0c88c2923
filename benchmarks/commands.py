"""The wall time of every command as a whole process, on a small and a large input. The cache starts empty.

The large map is 256 cells a side and lasts 43 minutes, four times BuildMarines. Its game is the large replay.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SMALL, LARGE = (f"{name}/{name}-options-sim-seed0.hbot" for name in ("BuildMarines", "large"))
RUNS = [f"copies/{index}" for index in range(100)]
EXPORTS = ("html", "gif", "csv", "json")
COMMANDS = {  # the flags for the small input, and for the large
    "--help": [""],
    "play BuildMarines --replays cold": [""],
    "play": ["BuildMarines --replays BuildMarines", "large.toml --replays large"],
    "play --agent hdqn": ["BuildMarines", "large.toml"],
    "play --agent scripted": ["BuildMarines", "large.toml"],
    "play DefeatRoaches": ["", "--games 10"],
    "replay info": [SMALL, LARGE],
    "replay view": [SMALL, LARGE],
    **{f"replay export --force --out game.{suffix}": [SMALL, LARGE] for suffix in EXPORTS},
    "match --agent options": ["--games 2", "--games 2 --map large.toml"],
    "tournament --player Terran:scripted --player Terran:options": ["--time-limit 1", "--time-limit 10"],
    "package ladder_bot.py --race Terran --out bot.zip": [""],
    "evaluate BuildMarines": ["--games 10", "--games 1000"],
    "train BuildSCV --out run": [""],
    "report": ["run", " ".join(RUNS)],
    "options list": [""],
    "options new BuildSupply --out depots.py": [""],
    "options check BuildSupply=depots.py --games 1": ["", "--map large.toml"],
    "maps list": [""],
    "serve": ["BuildMarines --install game", "large.toml --install large-game"],
    "maps install": ["small.zip", "large.zip"],
    "maps import": ["small-capture --out small-import.toml", "large-capture --out large-import.toml"],
    "doctor": [""],
}


def time_command(arguments: str, directory: Path) -> float:
    environment = {"XDG_CACHE_HOME": directory, "TMPDIR": directory, "PYTHONPATH": ROOT, "BROWSER": "true"}
    if arguments.startswith("maps install"):
        environment["SC2PATH"] = directory / "game"
    start_time, command = time.perf_counter(), [sys.executable, "-m", "hbot.cli", *arguments.split()]
    subprocess.run(
        command, cwd=directory, env=os.environ | environment, stdout=subprocess.DEVNULL, check=True
    )
    return time.perf_counter() - start_time


def prepare_inputs(command: str, directory: Path) -> None:
    """Create the inputs that no earlier command writes."""
    if command == "play":
        text = (ROOT / "maps" / "VariedBases.toml").read_text().replace("loops = 14400", "loops = 57600")
        (directory / "large.toml").write_text(text.replace("size = [80, 80]", "size = [256, 256]"))
    elif command.startswith("package"):
        shutil.copy(ROOT / "examples" / "ladder_bot.py", directory)
    elif command == "report":
        for run_directory in RUNS:
            shutil.copytree(directory / "run", directory / run_directory)
    elif command == "maps install":
        for size, count in ("small", 7), ("large", 200):
            with zipfile.ZipFile(directory / f"{size}.zip", "w") as archive:
                for index in range(count):
                    archive.writestr(f"{size}{index}.SC2Map", os.urandom(50_000))
    elif command == "maps import":
        shutil.copy(ROOT / "examples" / "take_capture.py", directory)
        for size, game_map in ("small", "BuildMarines"), ("large", "large.toml"):
            time_command(f"play {game_map} --bot take_capture.py", directory)
            (directory / "capture").rename(directory / f"{size}-capture")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temp_directory:
        for name, inputs in COMMANDS.items():
            prepare_inputs(name, Path(temp_directory))
            times = "".join(
                f"{time_command(f'{name} {flags}', Path(temp_directory)):7.2f} s" for flags in inputs
            )
            print(f"{times:18}  hbot {name}", flush=True)
