"""Base64 VLQ, the encoding of source maps: a signed integer takes one character for every five bits."""

import numpy as np

from hbot.replay.schema import SchemaError

ALPHABET = np.frombuffer(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", np.uint8)
DIGIT_BITS, CONTINUATION_BIT, PAYLOAD_MASK = 5, 32, 31
MAX_DIGIT_COUNT = 7  # Enough for the difference of any two values within `MAX_MAGNITUDE`.

_DIGIT_BY_BYTE = np.full(256, -1)
_DIGIT_BY_BYTE[ALPHABET] = range(len(ALPHABET))


def encode_integers(values: np.ndarray) -> str:
    if not len(values):
        return ""
    unsigned = np.abs(values, dtype=np.int64) << 1 | (values < 0)
    shifted = unsigned[:, None] >> np.arange(0, int(unsigned.max()).bit_length() or 1, DIGIT_BITS)
    is_used = shifted > 0
    is_used[:, 0] = True
    remainders = shifted[is_used]
    digits = remainders & PAYLOAD_MASK | (remainders > PAYLOAD_MASK) * CONTINUATION_BIT
    return str(ALPHABET[digits].tobytes(), "ascii")


def decode_integers(text: str) -> np.ndarray:
    """Return an int64 array. Raises `SchemaError` if `text` is malformed."""
    digits = _DIGIT_BY_BYTE[np.frombuffer(text.encode("ascii", "replace"), np.uint8)]
    if not len(digits):
        return digits
    if digits.min() < 0 or digits[-1] & CONTINUATION_BIT:
        raise SchemaError("a string is not Base64 VLQ")
    starts = np.flatnonzero(np.concatenate(([True], digits[:-1] < CONTINUATION_BIT)))
    digit_counts = np.diff(starts, append=len(digits))
    if digit_counts.max() > MAX_DIGIT_COUNT:
        raise SchemaError(f"a VLQ has more than {MAX_DIGIT_COUNT} digits")
    shifts = DIGIT_BITS * (np.arange(len(digits)) - np.repeat(starts, digit_counts))
    unsigned = np.add.reduceat((digits & PAYLOAD_MASK) << shifts, starts)
    return np.where(unsigned & 1, -(unsigned >> 1), unsigned >> 1)
