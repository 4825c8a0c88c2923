"""Flags and output functions that several commands share."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hbot.cli.progress import show_elapsed_time
from hbot.errors import HbotError

if TYPE_CHECKING:
    from rich.table import Table

PATH = click.Path(path_type=Path)
SEED = click.IntRange(0, 2**31 - 1)

agent_race = click.option(
    "--race",
    type=click.Choice(["Terran", "Zerg", "Protoss"], case_sensitive=False),
    help="For Macro and Melee; Terran by default.",
)
agent = click.option("--agent", metavar="NAME", help="options (the default), hdqn, scripted, flat or random.")
fsm = click.option("--fsm", metavar="FILE[:CLASS]", help="Your own state machine for --agent hdqn.")
controller = click.option("--controller", metavar="FILE[:CLASS]", help="Your own hbot.Controller.")
policy = click.option("--policy", metavar="FILE[:CLASS]", help="Your own hbot.Policy network.")
encoder = click.option("--encoder", metavar="FILE[:CLASS]", help="Your own hbot.Encoder of input features.")
option_overrides = click.option(
    "--option",
    "option_overrides",
    metavar="NAME=FILE[:CLASS]",
    multiple=True,
    help="Replace or add a scripted option. NAME=scripted selects the bundled one.",
)
overrides = click.option("--set", "overrides", metavar="KEY=VALUE", multiple=True, help="Override a setting.")
allow_unsupported = click.option(
    "--allow-unsupported",
    is_flag=True,
    help="Count an action that the simulator does not support as rejected, and continue.",
)
goal = click.option(
    "--goal", type=PATH, metavar="FILE", help="The macro's goal; by default, one for each seed."
)
first_seed = click.option("--seed", type=SEED, default=0, help="Game i uses this seed plus i.")
worker_count = click.option(
    "--workers", type=click.IntRange(1, 256), help="The number of processes; one for each CPU by default."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")


def parse_option_overrides(overrides: tuple[str, ...]) -> dict[str, str]:
    sources: dict[str, str] = {}
    for override in overrides:
        name, equals, source = (part.strip() for part in override.partition("="))
        if not (name and equals and source):
            raise HbotError(f"--option takes NAME=FILE[:CLASS], not {override!r}")
        if name.casefold() in map(str.casefold, sources):
            raise HbotError(f"option {name} is given twice; remove one")
        sources[name] = source
    return sources


def warn_if_cache_empty() -> bool:
    try:
        from hbot.sim import jit
    except ImportError:
        return False  # Starting the game reports the missing package.
    if is_cache_empty := jit.is_cache_empty():
        click.echo("Compiling the simulator. This takes a minute or two, and happens only once.", err=True)
    return is_cache_empty


def compile_if_cache_empty() -> None:
    if warn_if_cache_empty():
        from hbot.sim import precompile

        with show_elapsed_time("Compiling the simulator"):
            precompile.warm_up_cache()


def sanitize_text(text: str) -> str:
    """Replace control characters, and the undecodable bytes of a file name, with spaces."""
    return "".join(character if character.isprintable() else " " for character in text)


def echo_line(text: str, err: bool = False) -> None:
    """Print one line that may contain a user's names or paths."""
    click.echo(sanitize_text(text), err=err)


def format_rejected_actions(counts: Mapping[str, int]) -> str:
    sorted_counts = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    return "Rejected actions: " + ", ".join(f"{ability} {count}" for ability, count in sorted_counts)


def print_table(table: "Table") -> None:
    from rich.console import Console

    width = None if Console().is_terminal else 1000  # Redirected output is not wrapped.
    Console(markup=False, highlight=False, emoji=False, width=width).print(table)
