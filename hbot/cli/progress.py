"""The progress displays of the commands, all on stderr."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LOG_INTERVAL_SECONDS = 15  # Between two progress lines, if stderr is not a terminal.


@contextmanager
def show_progress(game_count: int) -> Iterator[Callable[..., None]]:
    """Yield `update(finished_count, description="")`, which draws on stderr if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich import progress
    from rich.console import Console

    progress_bar = progress.Progress(
        "Playing",
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        "{task.description}",
        console=Console(stderr=True),
        auto_refresh=False,  # Its thread could hold a lock while a worker is forked.
        transient=True,
        redirect_stdout=False,  # A forked worker would inherit the redirection, and redraw the bar.
        redirect_stderr=False,
    )
    task_id = progress_bar.add_task("", total=game_count)

    def update(finished_count: int, description: str = "") -> None:
        progress_bar.update(task_id, completed=finished_count, description=description, refresh=True)

    with progress_bar:
        yield update


@contextmanager
def show_elapsed_time(description: str) -> Iterator[None]:
    """Draw a spinner and the elapsed time on a terminal. On any other stderr, print a line periodically."""
    if sys.stderr.isatty():
        from rich import progress
        from rich.console import Console

        columns = progress.SpinnerColumn(), description, progress.TimeElapsedColumn()
        with progress.Progress(
            *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
        ) as display:
            display.add_task("", total=None)
            yield
        return
    is_finished, start_time = threading.Event(), time.monotonic()

    def print_elapsed_time() -> None:
        while not is_finished.wait(LOG_INTERVAL_SECONDS):
            print(f"{description}: {time.monotonic() - start_time:.0f} s", file=sys.stderr, flush=True)

    thread = threading.Thread(target=print_elapsed_time)
    thread.start()
    try:
        yield
    finally:
        is_finished.set()
        thread.join()
