"""Rasterization of terrain, units and orders, for the GIF export and Gymnasium's `render`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from hbot.replay import unit_styles
from hbot.replay.schema import BURROWED, CLOAKED, FLYING, POSITION_SCALE, Unit
from hbot.replay.unit_styles import BACKGROUND_COLOR, TERRAIN_COLORS, UnitStyle

ORDER_COLOR = "#56647a"
CLIP_MARGIN = 624  # Pixels. Drawing a line costs as much outside the image as inside, so points are clipped.
BRIGHTNESS_PER_HEIGHT = 0.3 / 16  # A cliff level is 16 units of height.
DEATH_MARKER_RADIUS = 3  # Pixels.


def render_terrain(terrain_rows: Sequence[str], height_rows: Sequence[str] = ()) -> np.ndarray:
    """Return a uint8 image [H, W, 3] with a pixel per cell. Higher pathable terrain is brighter."""
    colors = {symbol: ImageColor.getrgb(color) for symbol, color in TERRAIN_COLORS.items()}
    image = np.array([[colors[symbol] for symbol in row] for row in terrain_rows], np.uint8)
    is_pathable = np.array([list(row) for row in terrain_rows]) != "#"
    if height_rows and is_pathable.any():
        heights = np.array([list(bytes.fromhex(row)) for row in height_rows])[is_pathable]
        brightness = 1 + BRIGHTNESS_PER_HEIGHT * (heights - np.percentile(heights, 5, method="nearest"))
        image[is_pathable] = image[is_pathable] * brightness.clip(0.7, 2.4)[:, None]
    return image


class MapRenderer:
    def __init__(
        self,
        terrain_rows: Sequence[str],
        playable_area: Sequence[int],
        styles: Mapping[str, UnitStyle],
        cell_size: int,
        image_width: int | None = None,
        height_rows: Sequence[str] = (),
        min_unit_size: int = 1,
    ) -> None:
        """Sizes are in pixels. The playable area is centered in `image_width`, or fills the image."""
        left, bottom, right, top = playable_area
        self._styles, self._cell_size, self._min_unit_size = styles, cell_size, min_unit_size
        self._image_size = image_width or (right - left) * cell_size, (top - bottom) * cell_size
        self._left, self._top = (left + right - self._image_size[0] / cell_size) / 2, top
        self._font = ImageFont.load_default_imagefont()
        self._terrain = render_terrain(terrain_rows, height_rows)
        self._background = Image.new("RGB", self._image_size, BACKGROUND_COLOR)
        self._paste_grid(self._background, self._terrain, 0, 0)

    def render_units(
        self,
        units: Collection[Unit],
        creep: np.ndarray | None = None,
        shots: Iterable[tuple[Unit, Unit]] = (),
        dead_units: Iterable[Unit] = (),
        effects: Iterable[Sequence[int]] = (),
        show_orders: bool = True,
    ) -> np.ndarray:
        """Return a uint8 image [H, W, 3], with north at the top. A shot is its attacker and its target."""
        image = self._background.copy()
        if creep is not None and creep.any():
            terrain, color = self._terrain.copy(), np.array(ImageColor.getrgb(unit_styles.CREEP_COLOR))
            terrain[creep] = terrain[creep] + unit_styles.CREEP_OPACITY * (color - terrain[creep])
            self._paste_grid(image, terrain, 0, 0)
        draw = ImageDraw.Draw(image)
        positions_by_id = {unit.id: (unit.x, unit.y) for unit in units}
        for unit in units if show_orders else ():
            target = unit.target_id and positions_by_id.get(unit.target_id)
            if any(target := target or (unit.target_x, unit.target_y)):
                draw.line([self._scale_to_pixel(unit.x, unit.y), self._scale_to_pixel(*target)], ORDER_COLOR)
        for unit in unit_styles.sort_by_layer(units, self._styles):
            self._draw_unit(draw, unit, self._styles[str(unit.unit_type)])
        for _, _, x, y, radius in effects:
            corners = (
                self._scale_to_pixel(x - radius, y + radius),
                self._scale_to_pixel(x + radius, y - radius),
            )
            draw.ellipse(corners, outline=unit_styles.EFFECT_COLOR)
        for shot in shots:
            draw.line([self._scale_to_pixel(unit.x, unit.y) for unit in shot], unit_styles.SHOT_COLOR)
        for unit in dead_units:
            (x, y), size = self._scale_to_pixel(unit.x, unit.y), DEATH_MARKER_RADIUS
            for slope in (-1, 1):
                draw.line((x - size, y - slope * size, x + size, y + slope * size), unit_styles.DEATH_COLOR)
        return np.array(image)

    def render_mask(self, mask: dict[str, Any]) -> np.ndarray:
        """Return a boolean image [H, W] of an entry of `Replay.masks`."""
        image, grid = Image.new("1", self._image_size), np.array([list(row) for row in mask["rows"]]) == "1"
        self._paste_grid(image, grid, mask["left"], mask["bottom"])
        return np.asarray(image)

    def _draw_unit(self, draw: ImageDraw.ImageDraw, unit: Unit, style: UnitStyle) -> None:
        left, bottom, right, top = unit_styles.get_bounds(unit, style)
        (x0, y0), (x1, y1) = self._to_pixel(left, top), self._to_pixel(right, bottom)
        min_extent, color = self._min_unit_size - 1, unit_styles.get_color(unit, style)
        x1, y1 = max(x0 + min_extent, x1 - 2), max(y0 + min_extent, y1 - 2)
        if style.is_round:
            fill, outline = color, BACKGROUND_COLOR if x1 - x0 > 5 else None
            if unit.flags & (CLOAKED | BURROWED):
                fill, outline = BACKGROUND_COLOR, color
            if unit.flags & FLYING:
                draw.polygon((x0 - 1, y1, x1 + 1, y1, (x0 + x1) // 2, y0 - 1), fill, outline)
            else:
                draw.ellipse((x0, y0, x1, y1), fill, outline)
            return
        build_progress = min(max(unit.build_progress, 0), 100) / 100
        draw.rectangle((x0, y1 - round((y1 - y0) * build_progress), x1, y1), color)
        draw.rectangle((x0, y0, x1, y1), outline=color)
        if min(x1 - x0, y1 - y0) > 16 and style.category not in ("minerals", "gas"):
            text_origin = (x0 + x1 - draw.textlength(style.initials, self._font)) // 2, (y0 + y1) // 2 - 5
            draw.text(text_origin, style.initials, "white", self._font)

    def _paste_grid(self, image: Image.Image, grid: np.ndarray, left: int, bottom: int) -> None:
        """Upscale the visible part of `grid`, whose first row is the northernmost, and paste it in place."""
        x, y, cell_size = left - self._left, self._top - bottom - len(grid), self._cell_size
        column, row = max(0, int(-x)), max(0, -y)
        column_count, row_count = image.width // cell_size + 2, image.height // cell_size + 1
        if (visible_cells := grid[row : row + row_count, column : column + column_count]).size:
            upscaled = Image.fromarray(visible_cells.repeat(cell_size, 0).repeat(cell_size, 1))
            image.paste(upscaled, (round((x + column) * cell_size), (y + row) * cell_size))

    def _scale_to_pixel(self, x: int, y: int) -> tuple[int, int]:
        """`x` and `y` are a stored position."""
        return self._to_pixel(x / POSITION_SCALE, y / POSITION_SCALE)

    def _to_pixel(self, x: float, y: float) -> tuple[int, int]:
        column, row = round((x - self._left) * self._cell_size), round((self._top - y) * self._cell_size)
        maximum = max(self._image_size) + CLIP_MARGIN
        return min(max(column, -CLIP_MARGIN), maximum), min(max(row, -CLIP_MARGIN), maximum)
