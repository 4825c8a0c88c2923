"""Unit shapes and colors, shared by the viewer, the GIF export, the terminal and Gymnasium's `render`."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from hbot.replay.format import Replay
from hbot.replay.formatting import sanitize_text
from hbot.replay.schema import FLYING, NEUTRAL, POSITION_SCALE, Unit

TERRAIN_COLORS = {"#": "#0b0f16", ",": "#18202c", ".": "#222c3b"}
BACKGROUND_COLOR = TERRAIN_COLORS["#"]
MASK_COLOR = "#ff5cf4"
CREEP_COLOR, CREEP_OPACITY = "#8a3fb0", 0.35
SHOT_COLOR, DEATH_COLOR, EFFECT_COLOR = "#fff3a8", "#ffffff", "#c9a0ff"
UNIT_COLORS = {
    "worker": "#ffd166",
    "army": "#5ee6a0",
    "structure": "#5b8def",
    "supply": "#8f9fd6",
    "minerals": "#5fd8f0",
    "gas": "#4fae6a",
    "neutral": "#7b8494",
    "enemy": "#ff6b6b",
    "enemy baneling": "#d4f04a",  # A baneling has a zergling's radius, so only its color identifies it.
    # Team colors, for a game of two players.
    "player 1": "#4da3ff",
    "player 1 worker": "#b5daff",
    "player 2": "#ff5c5c",
    "player 2 worker": "#ffc2b0",
}
WORKER_NAMES = ("SCV", "MULE", "Probe", "Drone")


class UnitStyle(NamedTuple):
    name: str
    initials: str
    category: str  # "worker", "army", "structure", "supply", "minerals" or "gas".
    color_keys: tuple[str, str, str]  # A key of `UNIT_COLORS` for each owner.
    width: float  # In cells.
    height: float
    is_round: bool


def create_unit_style(
    name: str,
    radius: float,
    footprint_width: int,
    footprint_height: int,
    is_structure: bool = False,
    has_team_colors: bool = False,
) -> UnitStyle:
    """Without team colors, player 1's units are colored by category."""
    name = sanitize_text(name)
    is_structure = is_structure or footprint_width > 0 or name.startswith("Beacon")
    if "Mineral" in name:
        category = "minerals"
    elif "Geyser" in name:
        category = "gas"
    elif name.startswith("SupplyDepot"):
        category = "supply"
    else:
        category = "structure" if is_structure else "worker" if name in WORKER_NAMES else "army"
    if category in ("minerals", "gas"):
        color_keys = category, category, category
    elif has_team_colors:
        suffix = " worker" * (category == "worker")
        color_keys = "neutral", f"player 1{suffix}", f"player 2{suffix}"
    else:
        color_keys = "neutral", category, "enemy baneling" if name == "Baneling" else "enemy"
    initials = "".join(re.findall("[A-Z]", name))[:2] or "?"
    width, height = footprint_width or 2 * radius, footprint_height or 2 * radius
    return UnitStyle(name, initials, category, color_keys, width, height, not is_structure)


def create_unit_styles(replay: Replay) -> dict[str, UnitStyle]:
    """Return the styles by unit type id, which is a string as in the file."""
    return {
        type_id: create_unit_style(
            data["name"], data["radius"], data["width"], data["height"], data["is_structure"], replay.is_duel
        )
        for type_id, data in replay.unit_types.items()
    }


def get_color(unit: Unit, style: UnitStyle) -> str:
    return UNIT_COLORS[style.color_keys[unit.owner]]


def sort_by_layer(units: Iterable[Unit], styles: Mapping[str, UnitStyle]) -> list[Unit]:
    """Return `units` in drawing order: on the ground, then in the air; in each, structures first."""
    return sorted(
        units,
        key=lambda unit: (unit.flags & FLYING, styles[str(unit.unit_type)].is_round, unit.owner != NEUTRAL),
    )


def get_bounds(unit: Unit, style: UnitStyle) -> tuple[float, float, float, float]:
    """Return left, bottom, right and top, in cells."""
    x, y = unit.x / POSITION_SCALE, unit.y / POSITION_SCALE
    return x - style.width / 2, y - style.height / 2, x + style.width / 2, y + style.height / 2
