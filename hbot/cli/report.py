"""`hbot report`."""

from pathlib import Path

import click

from hbot import file_io
from hbot.cli import common_options
from hbot.errors import HbotError


@click.command()
@click.argument("arguments", metavar="[LABEL=]RUN_DIR...", nargs=-1, required=True)
@click.option(
    "--out",
    "output_path",
    type=common_options.PATH,
    metavar="FILE",
    help="A .png, .svg or .pdf; report.png by default.",
)
@click.option("--csv", "csv_path", type=common_options.PATH, metavar="FILE", help="Write the curves as CSV.")
def report(arguments: tuple[str, ...], output_path: Path | None, csv_path: Path | None) -> None:
    """Draw learning curves. Runs with one label or equal settings make one curve, with its 95% interval."""
    from rich.table import Table

    from hbot.training import curve_plots, curve_statistics, learning_curves

    for path in filter(None, (output_path, csv_path)):
        file_io.check_new(path)
    if output_path and csv_path and output_path.resolve() == csv_path.resolve():
        raise HbotError(f"--out and --csv both name {csv_path}; choose two files")
    groups = learning_curves.group_runs([_split_label(argument) for argument in arguments])
    image = curve_plots.plot_groups(groups, (output_path or Path("report.png")).suffix)
    table = Table(*curve_statistics.SUMMARY_COLUMNS, box=None)
    for row in curve_statistics.iter_summary_rows(groups):
        table.add_row(*map(common_options.sanitize_text, row))
    common_options.print_table(table)
    if output_path:
        file_io.write_new(output_path, image)
    common_options.echo_line(f"Wrote {output_path or file_io.write_numbered(Path('report.png'), image)}")
    if csv_path:
        file_io.write_new(csv_path, curve_statistics.format_csv(groups))
        common_options.echo_line(f"Wrote {csv_path}")


def _split_label(argument: str) -> tuple[str | None, Path]:
    """A label or a directory may contain `=`, so the longest suffix that is a directory is the path."""
    parts = argument.split("=")
    for index in range(len(parts)):
        if parts[index] and (directory := Path("=".join(parts[index:])).expanduser()).is_dir():
            return "=".join(parts[:index]).strip() or None, directory
    return None, Path(parts[-1] or argument)
