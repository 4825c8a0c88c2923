"""The tables, plots and links that the pages of matches and tournaments share."""

import html
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import quote

from hbot.evaluation.estimates import INTERVAL_LABEL, Estimate
from hbot.replay.html_export import escape_text, render_document

PAGE_NAME = "index.html"
MAX_TICK_INTERVALS = 5
MARGIN_PERCENT = 6  # At each end of an axis, for its labels.


def render_page(title: str, note: str, sections: Iterable[str]) -> bytes:
    """`title` and `note` are plain text, and `sections` are HTML."""
    cards = "".join(f'<section class="card">{section}</section>\n' for section in sections)
    body = f'<h1>{title}</h1><p class="quiet">{html.escape(note)}</p>\n{cards}'
    return render_document(f"hbot {title.lower()}", body, "match.css")


def render_table(headings: Sequence[str], rows: Iterable[Sequence[str]], is_stacked: bool = False) -> str:
    """`headings` are plain text, and cells are HTML. A stacked table wraps its rows on a narrow screen."""
    labels = list(map(escape_text, headings))
    header = "".join(f'<th scope="col">{label}</th>' for label in labels)
    start_tags = [f'<td data-label="{label}">' if is_stacked else "<td>" for label in labels]
    body = "\n".join(
        "<tr>" + "".join(f"{tag}{cell}</td>" for tag, cell in zip(start_tags, row, strict=True)) + "</tr>"
        for row in rows
    )
    return (
        f'<div class="{"stacked" if is_stacked else "scrolling"}">'
        f"<table><thead><tr>{header}</tr></thead><tbody>\n{body}\n</tbody></table></div>"
    )


def render_replay_links(text: str, replay_path: Path) -> str:
    """Link `text` to the viewer page of `replay_path`, which is relative to the page."""
    page_url, replay_url = (
        quote(path.as_posix()) for path in (replay_path.with_suffix(".html"), replay_path)
    )
    return (
        f'<a href="{page_url}">{escape_text(text)}</a> '
        f'<a class="file" href="{replay_url}">{replay_path.suffix}</a>'
    )


def render_failure(label: str, error: str) -> str:
    return f' <b class="worse">{escape_text(label)}</b> <small>{html.escape(error)}</small>'


def render_interval_plot(
    axis_label: str, marker_label: str, rows: Sequence[tuple[str, Estimate, Sequence[float]]]
) -> str:
    """Draw each row's name, estimate and samples, on one axis that contains all of them."""
    ticks = compute_ticks(
        [value for _, (mean, interval), samples in rows for value in (mean, *(interval or ()), *samples)]
    )

    def to_percent(value: float) -> float:
        fraction = (value - ticks[0]) / (ticks[-1] - ticks[0])
        return round(MARGIN_PERCENT + (100 - 2 * MARGIN_PERCENT) * fraction, 2)

    grid = "".join(f'<line class="grid" x1="{x}%" x2="{x}%" y2="100%"/>' for x in map(to_percent, ticks))
    elements = []
    for name, estimate, samples in rows:
        mean, interval = estimate
        start, end = map(to_percent, interval or (mean, mean))
        circles = "".join(
            f'<circle cx="{to_percent(sample)}%" cy="11" r="{min(2 * count**0.5, 8):.1f}"/>'
            for sample, count in Counter(samples).items()
        )
        mean_text, interval_text = estimate.format_cells()
        description = f"{marker_label} {mean_text}, {INTERVAL_LABEL} {interval_text}"
        elements.append(
            f'<span>{escape_text(name)}</span><svg role="img" aria-label="{description}">{grid}'
            f'<rect x="{start}%" width="{end - start:.2f}%" y="3" height="16"/>{circles}'
            f'<line x1="{to_percent(mean)}%" x2="{to_percent(mean)}%" y2="22"/></svg>'
        )
    tick_labels = "".join(f'<text x="{to_percent(tick)}%" y="14">{tick:.10g}</text>' for tick in ticks)
    legend = {
        marker_label: '<line x1="8" x2="8" y2="14"/>',
        INTERVAL_LABEL: '<rect width="16" height="14"/>',
    }
    if any(samples for *_, samples in rows):
        legend["games, with their count as the area"] = '<circle cx="8" cy="7" r="3"/>'
    caption = "".join(
        f'<span><svg aria-hidden="true">{shape}</svg>{label}</span>' for label, shape in legend.items()
    )
    return (
        f'<figure>{"".join(elements)}<svg class="axis">{tick_labels}'
        f'<text x="50%" y="32">{escape_text(axis_label)}</text></svg>'
        f"<figcaption>{caption}</figcaption></figure>"
    )


def compute_ticks(values: Sequence[float]) -> list[float]:
    """Return two or more multiples of 1, 2 or 5 times a power of ten, which enclose `values`."""
    minimum, maximum = min(values), max(values)
    min_step = max(maximum - minimum, 1) / MAX_TICK_INTERVALS
    power = 10 ** math.floor(math.log10(min_step))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= min_step)
    first_index = math.floor(minimum / step)
    return [index * step for index in range(first_index, max(math.ceil(maximum / step), first_index + 1) + 1)]
