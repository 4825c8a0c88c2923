"""`hbot train`."""

import contextlib
import json
import os
import shlex
from pathlib import Path
from typing import Any

import click

from hbot.cli import common_options
from hbot.experiments.registry import EXPERIMENTS

MACHINE_FLAGS = ("workers", "ray", "device")  # They may differ between the seeds of one directory.


@click.command()
@click.argument("game_map", metavar="MAP")
@common_options.agent
@common_options.agent_race
@common_options.option_overrides
@common_options.fsm
@common_options.policy
@common_options.encoder
@click.option("--only", metavar="STAGE", help="Train one option, the controller or its tuning.")
@click.option("--weights", type=common_options.PATH, metavar="DIR", help="Start from these weights.")
@click.option(
    "--out",
    "output_directory",
    type=common_options.PATH,
    metavar="DIR",
    help="The run's directory; runs/MAP by default.",
)
@click.option("--seed", type=common_options.SEED, help="Seeds the networks and the games; 0 by default.")
@click.option("--seeds", metavar="N|LIST", help="One run for each seed: a count, 1,4,9 or 1-5.")
@click.option(
    "--workers", type=click.IntRange(1, 4096), help="Processes: two, or every core of a Ray cluster."
)
@click.option(
    "--device",
    type=click.Choice(["cpu", "cuda", "auto"], case_sensitive=False),
    help="Where the networks train; cpu by default.",
)
@click.option("--resume", is_flag=True, help="Continue the run in --out.")
@click.option("--config", metavar="PRESET|FILE", help="Settings, from a preset or a TOML file.")
@common_options.overrides
@click.option(
    "--backend",
    type=click.Choice(["sim", "sc2"], case_sensitive=False),
    help="sc2 fine-tunes the controller on the real game.",
)
@click.option("--ray", metavar="ADDRESS", help="Run the workers on a Ray cluster; local starts one.")
def train(
    game_map: str,
    option_overrides: tuple[str, ...],
    overrides: tuple[str, ...],
    seeds: str | None,
    **flags: Any,
) -> None:
    """Train an agent on MAP and save its weights."""
    from hbot import api
    from hbot.config import split_override

    options = common_options.parse_option_overrides(option_overrides)
    settings = dict(map(split_override, overrides))
    working_directory = Path.cwd()
    if game_map.casefold() not in map(str.casefold, EXPERIMENTS):
        common_options.warn_if_cache_empty()  # Training compiles after it has checked the settings.
    if seeds is not None:
        directory = _train_seeds(game_map, seeds, flags | {"options": options, "settings": settings})
        report_args = ["hbot", "report", os.path.relpath(directory, working_directory)]
        click.echo(f"Compare the seeds with: {shlex.join(report_args)}")
        return
    directory = api.train(game_map, options=options, settings=settings, **flags)
    play_flags = [
        *((f"--{name}", flags[name]) for name in ("agent", "race", "fsm", "policy", "encoder")),
        *(("--option", pair) for pair in option_overrides),
        ("--weights", flags["output_directory"] or os.path.relpath(directory, working_directory)),
    ]
    args = [str(arg) for flag, value in play_flags if value for arg in (flag, value)]
    command = "evaluate" if _is_scenario_run(directory) else "play"
    click.echo(f"{command.capitalize()} it with: {shlex.join(['hbot', command, game_map, *args])}")


def _is_scenario_run(directory: Path) -> bool:
    from hbot.game.scenario import TEAM_AGENT
    from hbot.rl.weights import MANIFEST, Weights

    networks = Weights(directory).manifest["networks"] if (directory / MANIFEST).exists() else {}
    return "task" in networks.get(TEAM_AGENT, ())  # An option of that name has no task.


def _train_seeds(game_map: str, seeds_text: str, flags: dict[str, Any]) -> Path:
    from hbot import api
    from hbot.training import seed_sweep

    seeds = seed_sweep.parse_seeds(seeds_text, flags.pop("seed"))
    requested_path, resume = flags.pop("output_directory"), flags.pop("resume")
    working_directory = Path.cwd()

    def train_seed(seed: int, directory: Path, is_resumed: bool) -> None:
        click.echo(f"Seed {seed} ({seeds.index(seed) + 1} of {len(seeds)})", err=True)
        with contextlib.chdir(working_directory):  # A user's file may change it.
            api.train(game_map, output_directory=directory, seed=seed, resume=is_resumed, **flags)

    arguments = {
        name: json.dumps(value, default=str, sort_keys=True)
        for name, value in (flags | {"map": game_map}).items()
        if value and name not in MACHINE_FLAGS
    }
    default_path = Path("runs", f"{Path(game_map).stem}-seeds")
    return seed_sweep.train_seeds(train_seed, seeds, arguments, requested_path, default_path, resume)
