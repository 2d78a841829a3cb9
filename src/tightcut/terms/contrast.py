"""Contrast-sensitive weights between neighbours."""

import itertools
from collections.abc import Sequence

import numpy as np

from tightcut._arrays import Array, Offset, overlap
from tightcut._jit import kernel


def neighbourhood(ndim: int, reach: int | None = None) -> list[Offset]:
    """Return one of each opposite pair of offsets that step along at most `reach` axes.

    The default is 8 neighbours in 2-D, and those across faces above it.
    """
    forward = [offset for offset in itertools.product((-1, 0, 1), repeat=ndim) if offset > (0,) * ndim]
    return [offset for offset in forward if sum(map(abs, offset)) <= (reach or (2 if ndim == 2 else 1))]


def lengths(offsets: Sequence[Offset], spacing: Array | float = 1) -> Array:
    """Return how long each offset is, as a float32 column."""
    return np.asarray(np.linalg.norm(np.array(offsets) * spacing, axis=1, keepdims=True), np.float32)


def squared_differences(colors: Array, steps: Array) -> Array:
    """Return, as (offsets, pixels), how far each colour is from those `steps[:, ::2]` pixels further on."""
    out = np.empty((steps.shape[1] // 2, colors.shape[1]), np.float32)
    _differences(np.ascontiguousarray(colors), steps, out)
    return out


def grid_differences(planes: Array, offsets: Sequence[Offset]) -> Array:
    """Return the same as (offsets, *grid) for a whole grid of (channels, *grid), with 0 past its edge."""
    out = np.zeros((len(offsets), *planes.shape[1:]))
    for offset, squares in zip(offsets, out, strict=True):
        here, there = overlap(squares.shape, offset)
        for plane in planes:
            squares[here] += (plane[here] - plane[there]) ** 2
    return out


def contrast_weights(differences: Array, distances: Array, typical: float) -> Array:
    """Return GrabCut's weights, ``exp(-difference / (2 * typical)) / distance``."""
    weights: Array = differences * np.float32(-0.5 / typical)
    weights.clip(-30, 0, out=weights)  # results near the smallest floats take a slow path
    np.exp(weights, out=weights)
    weights /= distances
    return weights


@kernel
def _differences(colors: Array, steps: Array, out: Array) -> None:
    for pixel in range(colors.shape[1]):
        for pair in range(len(out)):
            other, total = np.uintp(pixel + steps[pixel, 2 * pair]), np.float32(0)
            for channel in range(len(colors)):
                difference = colors[channel, pixel] - colors[channel, other]
                total += difference * difference
            out[pair, pixel] = total
