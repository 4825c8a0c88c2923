"""A GIF encoder that overlays a mask and bounding boxes on each frame, and adds a caption below it."""

import io
from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw, ImageFont

MASK_COLOR = np.array([255, 0, 255], np.uint8)
CAPTION_HEIGHT = 14  # Of each line.
Box = tuple[int, int, int, int]  # Left, top, right and bottom; the last two are exclusive.


class GifEncoder:
    def __init__(self, frame_duration_ms: int) -> None:
        self._frame_duration_ms = frame_duration_ms
        self._frames: list[Image.Image] = []
        self._font = ImageFont.load_default_imagefont()

    def add_frame(
        self, image: np.ndarray, mask: np.ndarray | None = None, boxes: Iterable[Box] = (), caption: str = ""
    ) -> None:
        """Append a frame. `image` is uint8 [H, W, 3], and `mask` is bool [H, W]."""
        caption_lines = caption.encode("latin-1", "replace").decode("latin-1").split("\n")
        canvas = np.pad(image, ((0, CAPTION_HEIGHT * len(caption_lines)), (0, 0), (0, 0)))
        if mask is not None:
            canvas[: len(mask)][mask] = image[mask] // 2 + MASK_COLOR // 2
        frame = Image.fromarray(canvas)
        draw = ImageDraw.Draw(frame)
        for left, top, right, bottom in boxes:
            draw.rectangle((left - 2, top - 2, right + 1, bottom + 1), outline="cyan")
        for index, line in enumerate(caption_lines):
            draw.text((2, len(image) + index * CAPTION_HEIGHT), line, font=self._font)
        self._frames.append(frame.quantize(method=Image.Quantize.FASTOCTREE))

    def encode(self) -> bytes:
        buffer, (first_frame, *other_frames) = io.BytesIO(), self._frames
        first_frame.save(
            buffer, "GIF", save_all=True, append_images=other_frames, duration=self._frame_duration_ms, loop=0
        )
        return buffer.getvalue()
