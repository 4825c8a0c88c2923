"""Converting the API's ImageData to and from arrays of [height, width] whose row 0 is y = 0."""

import numpy as np
from s2clientprotocol.common_pb2 import ImageData, Size2DI


def encode_image_data(grid: np.ndarray) -> ImageData:
    """A boolean grid is packed as one bit per cell, and any other grid as one byte per cell."""
    bit_depth, data = (1, np.packbits(grid)) if grid.dtype == bool else (8, grid.astype(np.uint8))
    size = Size2DI(x=grid.shape[1], y=grid.shape[0])
    return ImageData(bits_per_pixel=bit_depth, size=size, data=data.tobytes())


def decode_image_data(image: ImageData) -> np.ndarray:
    data = np.frombuffer(image.data, np.uint8)
    return (np.unpackbits(data) if image.bits_per_pixel == 1 else data).reshape(image.size.y, image.size.x)
