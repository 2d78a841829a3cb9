"""What the sketching network sees of a photograph: places, edges, and which cells look alike. No colours."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from tightcut._arrays import Array, Box, Mask, extents
from tightcut._jit import summing_kernel
from tightcut.flow.domain import SparseDomain
from tightcut.segmentation.appearance import ColorModel
from tightcut.terms.clusters import Clusters
from tightcut.terms.contrast import squared_differences
from tightcut.terms.geodesic import geodesic_distances

INNER, RING = 48, 4  # every box is stretched to a square of bins, with a ring of more around it
SIDE = INNER + 2 * RING
PLANES, MOST_GROUPS = 16, 96
_FEW_GROUPS = 16
_PLACES = (np.arange(SIDE, dtype=np.float32) - (SIDE - 1) / 2) / (INNER / 2)  # the box spans -1 to 1
_DOWN, _ACROSS = np.reshape(np.meshgrid(_PLACES, _PLACES, indexing="ij"), (2, -1))
_IN_BOX = (abs(_DOWN) < 1) & (abs(_ACROSS) < 1)


@dataclass(frozen=True)
class Cues:
    """The network's input. Changing it means training again.

    Attributes
    ----------
    planes : array of float32, (PLANES, SIDE * SIDE)
        The first four say whether a bin may be object, whether it is past the image's edge, how far it
        is from the middle column, and how far below the middle row.
    groups : array of int16, (3, SIDE * SIDE)
        Each bin's cluster: by colour, coarsely and finely, and by colour, texture and place.
    """

    planes: Array
    groups: Array


def cues_of(cell_colors: Array, cell_clear: Mask, box: Box, grain: float) -> Cues:
    """Describe a box in a plane of cells, from their (channels, rows, columns) and which are transparent."""
    bins, shape = np.zeros((len(cell_colors) + 3, SIDE, SIDE), np.float32), cell_clear.shape
    rows, columns = map(_spans, box, shape)
    _bin(np.ascontiguousarray(cell_colors), np.ascontiguousarray(cell_clear), rows, columns, bins)
    colors, (roughness, hue_roughness, clear) = np.split(bins.reshape(len(bins), -1), [-3])
    past_edge = np.zeros((SIDE, SIDE), bool)
    for lines, side, length in zip((past_edge, past_edge.T), box, shape, strict=True):
        lines[:RING] |= side.start == 0
        lines[-RING:] |= side.stop == length
    beyond = past_edge.ravel()
    around = ~(_IN_BOX | beyond)

    squares = squared_differences(colors, _steps())
    hue_squares = squared_differences(colors[1:], _steps())
    edges, usual_roughness = np.sqrt(squares), roughness.mean() / 2 + np.float32(0.1)
    usual_edge = edges.mean() + np.float32(0.1)
    edges /= usual_edge
    texture = np.log1p(roughness / usual_roughness)
    far = geodesic_distances(
        np.array([~_IN_BOX, around]), edges * np.sqrt(edges) + np.float32(0.01), _steps()
    )
    centred = colors - colors.mean(axis=1, keepdims=True)
    variances = (centred * centred).mean(axis=1)

    height, width = extents(box)
    planes = np.empty((PLANES, SIDE * SIDE), np.float32)
    planes[0], planes[1], planes[2], planes[3] = 2 * _IN_BOX * (1 - clear) - 1, beyond, abs(_ACROSS), _DOWN
    planes[4:6] = np.log1p(edges)
    planes[6] = np.log1p(np.sqrt(hue_squares.sum(axis=0)) / usual_edge)
    planes[7], planes[8] = texture - 1, np.log1p(hue_roughness / usual_roughness)
    planes[[9, 15]] = np.log1p(np.minimum(far, 100)) / 2 - 1
    planes[10] = centred[0] / (2 * np.sqrt(variances[0]) + 2)
    planes[11] = np.log1p(np.hypot(*colors[1:3]) / 30) - 0.5 if len(colors) >= 3 else -0.5
    planes[12] = max(-2, min(math.log(width / height), 2))
    planes[13] = math.log(usual_edge) / 2 - 1
    planes[14] = _oddness(colors, around, grain) if around.any() else 0

    spread = np.sqrt(variances.sum()) + np.float32(0.1)
    by_color = Clusters(colors, MOST_GROUPS, balance=0.5)
    by_place = Clusters(np.vstack([colors / spread, 0.7 * texture, 1.3 * planes[3], 1.3 * _ACROSS]), 64, 0.5)
    return Cues(planes, np.array([by_color.labels(_FEW_GROUPS), by_color.labels(), by_place.labels()]))


def _oddness(colors: Array, around: Array, grain: float) -> Array:
    """Return how much rarer each colour is around the box than the usual one there, on a gentle scale."""
    costs = ColorModel((colors.compress(around, axis=1), 1), grain=grain).cost(colors)
    return np.asarray(np.arcsinh((costs - costs[around].mean()) / 2) / 2 - 0.5)


@functools.cache
def _steps() -> Array:
    return SparseDomain((SIDE, SIDE), np.arange(SIDE * SIDE)).links([(0, 1), (1, 0)])[0]


def _spans(box: slice, length: int) -> Array:
    """Return the first cell of each bin along an axis, and the one after its last. A bin has at least one."""
    ends = np.interp(np.arange(SIDE + 1), [0, RING, SIDE - RING, SIDE], [0, box.start, box.stop, length])
    starts = np.minimum(np.minimum(ends[:-1] + 0.5, (ends[:-1] + ends[1:]) / 2), length - 1).astype(np.int64)
    return np.array([starts, np.maximum((ends[1:] + 0.5).astype(np.int64), starts + 1)])


@summing_kernel
def _bin(colors: Array, clear: Array, rows: Array, columns: Array, out: Array) -> None:
    """Add up the means of each channel, of the change to the next cells, of that in hue, and of `clear`."""
    channels, height, width = colors.shape
    for row in range(SIDE):
        for y in range(np.uintp(rows[0, row]), np.uintp(rows[1, row])):
            below = np.uintp(min(np.intp(y) + 1, height - 1))
            for column in range(SIDE):
                share = np.float32(
                    1 / ((rows[1, row] - rows[0, row]) * (columns[1, column] - columns[0, column]))
                )
                for x in range(np.uintp(columns[0, column]), np.uintp(columns[1, column])):
                    right = np.uintp(min(np.intp(x) + 1, width - 1))
                    light = hue = np.float32(0)
                    for channel in range(channels):
                        value = colors[channel, y, x]
                        across, down = colors[channel, y, right] - value, colors[channel, below, x] - value
                        change = across * across + down * down
                        if channel:
                            hue += change
                        else:
                            light = change
                        out[channel, row, column] += share * value
                    out[channels, row, column] += share * np.sqrt(light + hue)
                    out[channels + 1, row, column] += share * np.sqrt(hue)
                    out[channels + 2, row, column] += share * clear[y, x]
