"""The command line. Commands import inside their bodies, so that `--help` starts fast."""

import atexit
import gc
import io
import sys
import warnings
from typing import Any

import click

from hbot.cli import (
    common_options,
    doctor,
    evaluate,
    maps,
    match,
    options,
    package,
    play,
    replay,
    report,
    serve,
    tournament,
    train,
)
from hbot.errors import HbotError, HbotWarning
from hbot.version import __version__

COMMANDS = [
    play.play,
    train.train,
    evaluate.evaluate,
    match.match,
    tournament.tournament,
    replay.replay,
    report.report,
    options.options,
    maps.maps,
    package.package,
    serve.serve,
    doctor.doctor,
]

_format_python_warning = warnings.formatwarning


@click.group(commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def cli() -> None:
    """A hierarchical StarCraft II agent. Start with: hbot play BuildMarines"""


def main() -> None:
    """Run a command, and print an HbotError or a usage error as one line."""
    # A full collection walks all of torch's objects, which is slow and frees none of them.
    gc.set_threshold(50_000)
    atexit.register(_skip_final_collection)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # As on stderr, for names that cannot be encoded.
    warnings.formatwarning = _format_warning
    try:
        sys.exit(cli.main(prog_name="hbot", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.ClickException as error:
        _exit_with_error(error.format_message(), error.exit_code)
    except HbotError as error:
        _exit_with_error("; ".join([str(error), *getattr(error, "__notes__", ())]), 1)
    except (click.Abort, KeyboardInterrupt):
        _exit_with_error("interrupted", 130)


def _format_warning(message: Warning | str, category: type[Warning], *args: Any, **kwargs: Any) -> str:
    if category is HbotWarning:
        return f"hbot: warning: {message}\n"
    return _format_python_warning(message, category, *args, **kwargs)


def _skip_final_collection() -> None:
    if "triton" not in sys.modules:  # torch's optimizers load it, and it reports frozen objects as leaks.
        gc.freeze()


def _exit_with_error(message: str, exit_code: int) -> None:
    common_options.echo_line(f"hbot: {message}", err=True)
    sys.exit(exit_code)
