"""`hbot replay`."""

import pkgutil
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hbot import file_io
from hbot.cli import common_options
from hbot.errors import HbotError

if TYPE_CHECKING:
    from hbot.replay.analysis import BuildOrderEntry
    from hbot.replay.format import Player, Replay

EXPORTERS = {
    ".html": "hbot.replay.html_export:export_html",
    ".gif": "hbot.replay.gif_export:export_gif",
    ".csv": "hbot.replay.data_export:export_csv",
    ".json": "hbot.replay.data_export:export_json",
}
MAX_LISTED_ENTRIES = 2000
MAX_UNUSED_OPTIONS = 8  # More are counted, not listed.

replay_path_argument = click.argument("path", metavar="FILE", type=common_options.PATH)


@click.group()
def replay() -> None:
    """Summarize, view or export a replay."""


@replay.command("info")
@replay_path_argument
def print_info(path: Path) -> None:
    """Print the result, the battles, and each player's build order and time spent in each option."""
    from hbot.replay import analysis, formatting
    from hbot.replay.format import load_replay

    replay = load_replay(path)
    if replay.is_duel:
        result = formatting.format_outcome(replay)
    else:
        result = f"score {formatting.format_score(replay, replay.players[0].score)}"
    duration = formatting.format_game_time(replay, analysis.get_last_loop(replay))
    click.echo(f"{formatting.format_title(replay)}: {result} after {duration}")
    if replay.error:
        error = formatting.sanitize_text(replay.error, formatting.MAX_MESSAGE_LENGTH)
        click.echo(f"The game stopped early: {error}")
    if replay.is_duel:
        _print_final_stats(replay)
    _print_battles(replay)
    for player_id, build_order in analysis.get_build_orders(replay).items():
        if replay.is_duel:
            click.echo(
                f"\nPlayer {player_id}: {formatting.sanitize_text(replay.players[player_id - 1].name)}"
            )
        _print_supply_blocks(replay, player_id)
        _print_build_order(replay, build_order)
        _print_option_times(replay, replay.players[player_id - 1])


@replay.command("view")
@replay_path_argument
def open_viewer(path: Path) -> None:
    """Open the replay in a browser."""
    import tempfile
    import webbrowser

    from hbot.replay.format import load_replay, slugify
    from hbot.replay.html_export import export_html

    content = export_html(load_replay(path))
    html_path = Path(tempfile.mkdtemp(prefix="hbot-")) / f"{slugify(path.stem)}.html"
    file_io.write_atomically(html_path, content)
    is_opened = webbrowser.open(html_path.as_uri())
    click.echo(f"Opened {html_path}" if is_opened else f"Found no browser. Open {html_path} manually.")


@replay.command("export")
@replay_path_argument
@click.option(
    "--out",
    "output_path",
    type=common_options.PATH,
    metavar="OUT",
    required=True,
    help=f"The output file: {', '.join(EXPORTERS)}.",
)
@click.option("--force", is_flag=True, help="Overwrite OUT if it exists.")
def export_replay(path: Path, output_path: Path, force: bool) -> None:
    """Convert the replay to HTML, GIF, CSV or JSON, according to OUT's suffix."""
    from hbot.replay.format import load_replay
    from hbot.replay.formatting import MAX_MESSAGE_LENGTH, sanitize_text

    if (exporter := EXPORTERS.get(output_path.suffix.lower())) is None:
        raise HbotError(f"--out {output_path} has an unknown suffix; use one of {', '.join(EXPORTERS)}")
    content = pkgutil.resolve_name(exporter)(load_replay(path))
    (file_io.write_atomically if force else file_io.write_new)(output_path, content)
    click.echo(f"Wrote {sanitize_text(str(output_path), MAX_MESSAGE_LENGTH)}")


def _print_final_stats(replay: "Replay") -> None:
    from rich.table import Column, Table

    from hbot.replay import analysis, formatting

    headings = "Score", "Supply", "Workers", "Minerals", "Gas", "Army value", "Lost value"
    table = Table("At the end", *(Column(heading, justify="right") for heading in headings), box=None)
    for player_id in analysis.get_observed_player_ids(replay):
        stats = analysis.get_stats(replay.frames[-1], player_id)
        supply = f"{stats.supply_used}/{stats.supply_cap}"
        values = (
            stats.score,
            supply,
            stats.workers,
            stats.minerals,
            stats.gas,
            stats.army_value,
            stats.lost_value,
        )
        table.add_row(formatting.format_player_name(replay, player_id), *map(str, values))
    click.echo()
    common_options.print_table(table)


def _print_battles(replay: "Replay") -> None:
    from rich.table import Table

    from hbot.replay import formatting
    from hbot.replay.battles import find_battles

    names = {owner: formatting.format_player_name(replay, owner) for owner in (1, 2)}
    table = Table("Battle", "Winner", *(f"{name} lost" for name in names.values()), box=None)
    for battle in find_battles(replay)[:MAX_LISTED_ENTRIES]:
        times = (formatting.format_game_time(replay, battle.deaths[index].loop) for index in (0, -1))
        losses = (
            ", ".join(
                f"{count} {formatting.sanitize_text(replay.unit_types[str(unit_type)]['name'])}"
                for unit_type, count in battle.count_losses(owner).most_common()
            )
            for owner in names
        )
        table.add_row("-".join(times), names.get(battle.get_winner() or 0, "even"), *losses)
    if table.row_count:
        click.echo()
        common_options.print_table(table)


def _print_supply_blocks(replay: "Replay", player_id: int) -> None:
    from hbot.replay import analysis, formatting

    if blocks := analysis.get_supply_blocks(replay, player_id):
        blocked_time = formatting.format_game_time(replay, sum(end - start for start, end in blocks))
        first_start = formatting.format_game_time(replay, blocks[0][0])
        click.echo(f"Supply blocks: {len(blocks)}, {blocked_time} in total, the first at {first_start}")


def _print_build_order(replay: "Replay", entries: "list[BuildOrderEntry]") -> None:
    from hbot.replay import formatting

    click.echo("\nBuild order\n  Time  Supply  Unit" if entries else "\nBuild order: empty.")
    runs = [list(run) for _, run in groupby(entries, lambda entry: entry.name)]
    for run in runs[:MAX_LISTED_ENTRIES]:
        first_time, last_time = (formatting.format_game_time(replay, run[index].loop) for index in (0, -1))
        unit_count = sum(entry.unit_count for entry in run)
        suffix = f" x{unit_count}" * (unit_count > 1) + f", the last at {last_time}" * (
            last_time != first_time
        )
        click.echo(f"{first_time:>6}  {run[0].supply:>6}  {run[0].name}{suffix}")
    if len(runs) > MAX_LISTED_ENTRIES:
        click.echo(f"{len(runs) - MAX_LISTED_ENTRIES} more entries are in the JSON export.")


def _print_option_times(replay: "Replay", player: "Player") -> None:
    from rich.table import Column, Table

    from hbot.replay import analysis, formatting

    if not (option_times := analysis.get_option_times(player, analysis.get_last_loop(replay))):
        click.echo("\nTime in each option: this bot ran no options.")
        return
    click.echo("\nTime in each option")
    numeric_columns = (Column(heading, justify="right") for heading in ("Selected", "Time", "Share"))
    table = Table("Option", *numeric_columns, "", box=None)
    total_loops = max(sum(option.loops for option in option_times), 1)
    unused_count = sum(not option.selection_count for option in option_times)
    for option in option_times:
        if not option.selection_count and unused_count > MAX_UNUSED_OPTIONS:
            continue
        time_cells = formatting.format_game_time(replay, option.loops), f"{option.loops / total_loops:.1%}"
        table.add_row(option.name, str(option.selection_count), *time_cells, "scripted" * option.is_scripted)
    common_options.print_table(table)
    if unused_count > MAX_UNUSED_OPTIONS:
        click.echo(f"{unused_count} options were never selected.")
