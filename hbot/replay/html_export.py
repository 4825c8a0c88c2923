"""The HTML export: the viewer and a replay in one self-contained page."""

import base64
import gzip
import hashlib
import html
import json
from collections.abc import Sequence
from importlib import resources
from string import Template

from hbot.replay import analysis, formatting, unit_styles
from hbot.replay.data_export import build_export_document
from hbot.replay.format import Replay
from hbot.replay.renderer import render_terrain

# fmt: off
SCRIPT_NAMES = (
    "common.js", "frames.js", "player_data.js", "replay.js",
    "glyphs.js", "sprites.js", "terrain.js", "camera.js", "unit_layer.js", "combat_layer.js",
    "unit_details.js", "minimap.js", "map_input.js", "map.js",
    "seek_list.js", "scoreboard.js", "battle_panel.js", "decision_panel.js", "build_panel.js",
    "timeline.js", "lanes.js", "charts.js", "keyboard.js", "playback.js",
)
# fmt: on


def export_html(replay: Replay, parent_url: str = "", parent_label: str = "Match") -> bytes:
    """`parent_url` is the relative URL of the page that lists this game. The header links to it."""
    error = formatting.sanitize_text(replay.error, formatting.MAX_MESSAGE_LENGTH)
    if replay.is_duel:
        result_label, result = "Result", formatting.format_outcome(replay)
    else:
        result_label, result = "Final score", formatting.format_score(replay, replay.players[0].score)
    body = Template(_read_asset("replay.html")).substitute(
        parent_link=parent_url
        and f'<a id="parent-link" href="{html.escape(parent_url)}">&larr; {escape_text(parent_label)}</a>',
        map=escape_text(replay.map),
        players=html.escape(formatting.format_players(replay)),
        seed=replay.seed,
        result_label=result_label,
        result=html.escape(result),
        error=html.escape(error and f"The game stopped early: {error}"),
        last_loop=analysis.get_last_loop(replay),
    )
    page = render_document(formatting.format_title(replay), body, "replay.css", SCRIPT_NAMES)
    # The payload follows the script, which therefore runs, and reports the error, in a truncated page.
    head, separator, tail = page.rpartition(b"</body>")
    element = f'<script id="payload" type="application/octet-stream">{_encode_payload(replay)}</script>\n'
    return head + element.encode() + separator + tail


def escape_text(text: str) -> str:
    """Sanitize `text` and escape it for HTML."""
    return html.escape(formatting.sanitize_text(text))


def render_document(title: str, body: str, stylesheet_name: str, script_names: Sequence[str] = ()) -> bytes:
    """Inline the named files of `web/` around `body`. The content security policy blocks everything else."""
    script = "\n".join(map(_read_asset, script_names))
    page = Template(_read_asset("document.html")).substitute(
        title=html.escape(title),
        style=_read_asset("base.css") + _read_asset(stylesheet_name),
        body=body,
        script=script,
        digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return page.encode()


def _read_asset(file_name: str) -> str:
    return (resources.files("hbot.replay") / "web" / file_name).read_text(encoding="utf-8")


def _encode_payload(replay: Replay) -> str:
    """Gzip keeps a match's many pages small, and Base64 prevents a name from closing the script element."""
    styles = unit_styles.create_unit_styles(replay)
    payload = build_export_document(replay) | {
        "unit_styles": {type_id: style._asdict() for type_id, style in styles.items()},
        "unit_colors": unit_styles.UNIT_COLORS,
        "colors": {
            "background": unit_styles.BACKGROUND_COLOR,
            "mask": unit_styles.MASK_COLOR,
            "creep": unit_styles.CREEP_COLOR,
            "creep_opacity": unit_styles.CREEP_OPACITY,
            "effect": unit_styles.EFFECT_COLOR,
        },
        "mask_changes": list(map(analysis.get_mask_changes, replay.players)),
        "terrain_pixels": render_terrain(replay.terrain, replay.heights).tobytes().hex(),
        "player_names": [formatting.format_player_name(replay, owner) for owner in (1, 2)],
    }
    compressed = gzip.compress(json.dumps(payload, separators=(",", ":")).encode(), 4, mtime=0)
    return base64.b64encode(compressed).decode()
