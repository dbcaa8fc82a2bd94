"""How close a small model's logits on a GPU must come to another device's."""

import math

import numpy as np

# The RMS error to expect, as a share of the logits' deviation. Two layers and the output make 15 multiplies on each of
# two devices, and their errors add in squares. Each may work in halves, or round activations to bytes, in groups whose
# largest is about 2.3 deviations.
FLOAT_ERROR = math.sqrt(30) * 2**-10
BYTE_ERROR = math.sqrt(30) * 2.3 / 127 / math.sqrt(12)


def assert_close(logits, expected, error):
    rows = np.sqrt(((logits - expected) ** 2).mean(-1)) / expected.std()
    assert np.sqrt((rows**2).mean()) < error
    assert rows.max() < 2 * error, f"at position {rows.argmax()}"  # Single rows scatter about the expectation.


def random_tokens(count):
    return np.random.default_rng(count).integers(3, 259, count).tolist()
