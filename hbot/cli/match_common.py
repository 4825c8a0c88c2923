"""The flags, checks and output that `hbot match` and `hbot tournament` share."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import click

from hbot.cli import common_options
from hbot.errors import HbotError

MAX_PRINTED_FAILURES = 3  # For each participant. The HTML page lists all of them.

timeout = click.option(
    "--timeout",
    type=click.IntRange(1, 86_400),
    default=30,
    metavar="SECONDS",
    help="A bot has hung after this long without progress; 30 by default.",
)
parent_directory = click.option(
    "--replays",
    "replay_directory",
    type=common_options.PATH,
    metavar="DIR",
    default="replays",
    help="The parent of the output directory.",
)


def check_unique(label: str, names: Sequence[str]) -> None:
    if duplicates := [name for name in names if names.count(name) > 1]:
        raise HbotError(f"{label} {duplicates[0]} is given twice; remove or rename one")


def format_failure_count(failure_count: int) -> str:
    """Return the description of a progress bar."""
    return f"[red]{failure_count} failed" if failure_count else ""


def print_rows(
    headings: Sequence[str], rows: Iterable[Sequence[str]], text_headings: Collection[str]
) -> None:
    """Print a table, unless it is empty. Columns that are not in `text_headings` are aligned right."""
    from rich.table import Column, Table

    columns = (
        Column(heading, overflow="fold", justify="left" if heading in text_headings else "right")
        for heading in headings
    )
    table = Table(*columns, box=None)
    for row in rows:
        table.add_row(*row)
    if table.rows:
        common_options.print_table(table)
        click.echo()


def print_problems(name: str, rejected_actions: Mapping[str, int], failures: Sequence[str]) -> None:
    """Each of `failures` is a predicate whose subject is `name`."""
    if rejected_actions:
        common_options.echo_line(f"{name}: {common_options.format_rejected_actions(rejected_actions)}")
    for failure in failures[:MAX_PRINTED_FAILURES]:
        common_options.echo_line(f"{name} {failure}")
    if (omitted_count := len(failures) - MAX_PRINTED_FAILURES) > 0:
        common_options.echo_line(f"{name} failed in {omitted_count} more")
