import io

import numpy as np
from PIL import Image

from hbot.replay.gif import GifEncoder


def test_mask_boxes_and_caption_are_drawn():
    background, mask, gif = np.zeros((30, 40, 3), np.uint8), np.zeros((30, 40), bool), GifEncoder(70)
    mask[2:5, 30:35] = True
    gif.add_frame(background)
    gif.add_frame(background, mask, [(10, 10, 15, 15)], "go → on")
    image = Image.open(io.BytesIO(gif.encode()))
    assert (image.n_frames, np.array(image.convert("RGB")).any()) == (2, False)
    image.seek(1)
    pixels = np.array(image.convert("RGB"))
    assert ((pixels[:30] == [127, 0, 127]).all(-1) == mask).all()
    assert pixels[8, 8:17].tolist() == [[0, 255, 255]] * 9
    assert pixels[30:].any()
