"""`hbot train --seeds`: one run for each seed, in subdirectories of one directory."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from hbot import file_io
from hbot.config import MAX_SEED
from hbot.errors import HbotError
from hbot.training import checkpoint
from hbot.training.run_directory import claim_run_directory

FILE_NAME, VERSION = "seeds.json", 1
MAX_SEED_COUNT = 1000


def parse_seeds(text: str, first_seed: int | None) -> list[int]:
    """`text` is a count of seeds from `first_seed`, or a comma-separated list of seeds and ranges."""
    matches = [re.fullmatch(r"\s*([0-9]{1,10})(?:-([0-9]{1,10}))?\s*", item) for item in text.split(",")]
    ranges = [range(int(match[1]), int(match[2] or match[1]) + 1) for match in matches if match]
    if len(ranges) < len(matches) or not all(ranges):
        raise HbotError(f"--seeds takes a count, a list or a range, as in 5, 1,4,9 or 1-5, not {text!r:.40}")
    if text.strip().isdigit():
        ranges = [range(first_seed or 0, (first_seed or 0) + int(text))]
    elif first_seed is not None:
        raise HbotError(f"--seed has no effect with --seeds {text}; remove it, or give --seeds a count")
    if not 1 <= (seed_count := sum(map(len, ranges))) <= MAX_SEED_COUNT:
        raise HbotError(f"--seeds must select from 1 to {MAX_SEED_COUNT} seeds, not {seed_count}")
    seeds = [seed for seed_range in ranges for seed in seed_range]
    if len(set(seeds)) < len(seeds) or max(seeds) > MAX_SEED:
        raise HbotError(f"--seeds must select distinct seeds from 0 to {MAX_SEED}, not {text!r:.40}")
    return seeds


def train_seeds(
    train_seed: Callable[[int, Path, bool], object],
    seeds: Sequence[int],
    arguments: Mapping[str, str],
    requested_path: Path | None,
    default_path: Path,
    resume: bool,
) -> Path:
    """Call `train_seed(seed, run_directory, resume)` for each seed in turn, and return the parent directory.

    `arguments` describes the command. A seed that has not started has no settings of its own to resume from,
    so it starts only under the arguments of the seeds before it.
    """
    with claim_run_directory(requested_path, default_path, resume) as directory:
        run_directories = {seed: directory / f"seed-{seed}" for seed in seeds}
        new_seeds = [seed for seed in seeds if not (run_directories[seed] / checkpoint.FILE_NAME).exists()]
        if resume:
            _check_arguments(directory, arguments, new_seeds)
        else:
            document = {"version": VERSION, "arguments": arguments}
            file_io.write_new(directory / FILE_NAME, json.dumps(document, indent=2).encode())
        try:
            for seed, run_directory in run_directories.items():
                train_seed(seed, run_directory, seed not in new_seeds)
        finally:
            if not list_run_directories(directory):  # A rejected command leaves nothing.
                (directory / FILE_NAME).unlink(missing_ok=True)
    return directory


def list_run_directories(directory: Path) -> list[Path]:
    """Return the runs of `directory` in order of seed, or none if `train_seeds` did not write it."""
    paths = directory.glob("seed-*/") if (directory / FILE_NAME).is_file() else ()
    return sorted(paths, key=lambda path: (len(path.name), path.name))


def _check_arguments(directory: Path, arguments: Mapping[str, str], new_seeds: Sequence[int]) -> None:
    if not (path := directory / FILE_NAME).is_file():
        raise HbotError(f"{directory} was not trained with --seeds; resume it without that flag")
    try:
        document = json.loads(file_io.read_text(path))
        version, recorded = document["version"], dict(document["arguments"])
    except (ValueError, LookupError, TypeError, RecursionError):
        raise HbotError(f"{path} is damaged; resume each seed's directory without --seeds") from None
    if version != VERSION:
        raise HbotError(
            f"{path} has format version {version!r:.20}, and this hbot reads {VERSION}; upgrade it"
        )
    for name in sorted(recorded.keys() | arguments.keys()) if new_seeds else ():
        if recorded.get(name) != arguments.get(name):
            raise HbotError(
                f"seed {new_seeds[0]} has not started, so --resume needs the first command's arguments: "
                f"{name} was {recorded.get(name, 'not given')!s:.200}"
            )
