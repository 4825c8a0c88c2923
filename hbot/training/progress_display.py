"""A progress bar for each stage on standard error, or periodic lines where that is no terminal."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as rich_progress
from rich.console import Console

from hbot.training.command_args import Progress, ProgressCallback

LOG_INTERVAL_SECONDS = 15


@contextmanager
def display_progress() -> Iterator[ProgressCallback]:
    console = Console(stderr=True)
    columns = (
        rich_progress.TextColumn("{task.description}", markup=False),
        rich_progress.BarColumn(bar_width=20),
        rich_progress.TaskProgressColumn(),
        rich_progress.TimeElapsedColumn(),
        rich_progress.TextColumn("{task.fields[note]}", markup=False),
    )
    task_ids: dict[str, rich_progress.TaskID] = {}
    start_time = last_log_time = time.monotonic()

    def update_display(progress: Progress) -> None:
        nonlocal last_log_time
        stage, step_count, budget, note = progress
        if stage not in task_ids:
            task_ids[stage] = display.add_task(stage, note="")
        was_finished = display.tasks[task_ids[stage]].finished
        display.update(task_ids[stage], completed=step_count, total=budget, note=note)
        now = time.monotonic()
        is_due = now > last_log_time + LOG_INTERVAL_SECONDS or (step_count >= budget and not was_finished)
        if is_due and not console.is_terminal:
            last_log_time = now
            print(
                f"{now - start_time:5.0f} s  {stage}: {step_count:,} of {budget:,}  {note}", file=sys.stderr
            )

    with rich_progress.Progress(*columns, console=console, disable=not console.is_terminal) as display:
        yield update_display
