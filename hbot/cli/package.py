"""`hbot package`."""

from pathlib import Path

import click

from hbot import file_io
from hbot.cli import common_options

MAX_PRINTED_NAMES = 20


@click.command()
@click.argument("bot_spec", metavar="FILE[:CLASS]")
@click.option("--race", "race_name", metavar="RACE", required=True, help="Terran, Zerg, Protoss or Random.")
@click.option(
    "--out", "output_path", type=common_options.PATH, metavar="ZIP", required=True, help="A new file."
)
@click.option(
    "--include",
    "included_paths",
    type=common_options.PATH,
    metavar="PATH",
    multiple=True,
    help="A further file or directory for the zip. Repeatable.",
)
def package(bot_spec: str, race_name: str, output_path: Path, included_paths: tuple[Path, ...]) -> None:
    """Write an AI Arena zip of your bot, with hbot inside."""
    from hbot.launcher import ladder_package, players

    content, names = ladder_package.build_package(bot_spec, players.parse_race(race_name), included_paths)
    file_io.write_new(output_path, content)
    remainder = f", and {len(names) - MAX_PRINTED_NAMES} more" * (len(names) > MAX_PRINTED_NAMES)
    common_options.echo_line(f"Wrote {output_path} ({len(content) / file_io.MEGABYTE:.1f} MB).")
    common_options.echo_line(f"Your files in it: {', '.join(names[:MAX_PRINTED_NAMES])}{remainder}")
