"""Run the network, with no framework."""

import functools
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import numpy as np

from tightcut._arrays import Array
from tightcut._jit import summing_kernel
from tightcut.segmentation.sketch.cues import MOST_GROUPS, SIDE, Cues
from tightcut.segmentation.sketch.network import stage_logits

WEIGHTS = files(__package__) / "weights.npz"
_LANES = 32  # a run of this many leaves no slow end to a vectorised loop


class Network:
    """The backend for one example. A layer's `weights` are rows of a bias and its flattened filter."""

    xp: Any = np

    def __init__(self, weights: Mapping[str, Array]) -> None:
        self._weights = {name: np.array(rows, np.float32) for name, rows in weights.items()}

    def logits(self, cues: Cues) -> Array:
        groups = cues.groups.astype(np.intp)

        def group_sums(plane: Array) -> Array:
            sums = np.zeros((len(groups), MOST_GROUPS), np.float32)
            out = np.empty(groups.shape, np.float32)
            _sum_groups(plane.ravel(), groups, sums, out)
            return out.reshape(1, -1, SIDE, SIDE)

        return np.asarray(stage_logits(self, cues.planes.reshape(1, -1, SIDE, SIDE), group_sums)[-1][0, 0])

    def layer(self, name: str, stack: Array, channels: int, size: int, rectified: bool = True) -> Array:
        side, stride = stack.shape[-1] // (2 if size == 2 else 1), 2 if size == 2 else 1
        starts, run, plane = _taps(stack.shape[1], side, size)
        staged = np.zeros(stack.shape[1] * stride**2 * plane, np.float32)
        out = np.empty((1, channels, side, side), np.float32)
        floor = np.float32(0 if rectified else -np.inf)
        totals = np.empty((2, run), np.float32)
        _convolve(stack[0], self._weights[name], starts, floor, plane, staged, totals, out[0])
        return out

    def doubled(self, stack: Array) -> Array:
        out = np.empty((*stack.shape[:3], 2, 2 * stack.shape[3]), np.float32)
        out[..., 0, ::2] = out[..., 0, 1::2] = stack
        out[..., 1, :] = out[..., 0, :]
        return out.reshape(1, stack.shape[1], -1, out.shape[-1])


@functools.cache
def trained() -> Network:
    with WEIGHTS.open("rb") as file:
        return Network(np.load(file))


@functools.cache
def _taps(channels: int, side: int, size: int) -> tuple[Array, int, int]:
    """Return where each of a filter's inputs starts among the staged planes, its length, and a plane's.

    A staged plane has a zero after each row, and a row and one more of them before the first.
    """
    run = -(-side * (side + 1) // _LANES) * _LANES
    plane = run + 2 * (side + 2)
    shifts = np.add.outer(np.arange(3) * (side + 1), np.arange(3)).ravel() if size == 3 else [side + 2]
    return np.add.outer(np.arange(channels * (4 if size == 2 else 1)) * plane, shifts).ravel(), run, plane


@summing_kernel
def _convolve(
    stack: Array,
    weights: Array,
    starts: Array,
    floor: np.float32,
    length: int,
    staged: Array,
    totals: Array,
    out: Array,
) -> None:
    side, halves = out.shape[1], int(stack.shape[1] > out.shape[1])
    planes, whole, run = len(stack) << 2 * halves, len(starts) & -4, totals.shape[1]
    for plane in range(planes):
        channel, down, across = plane >> 2 * halves, plane >> 1 & halves, plane & halves
        for y in range(side):
            row, first = np.uintp((y << halves) + down), plane * length + (y + 1) * (side + 1) + 1
            if halves:
                for x in range(side):
                    staged[np.uintp(first + x)] = stack[channel, row, np.uintp(2 * x + across)]
            else:
                for x in range(side):
                    staged[np.uintp(first + x)] = stack[channel, row, x]
    # Two channels at a time share each load, and loads are what limits the speed.
    for channel in range(0, len(out), 2):
        second = min(channel + 1, len(out) - 1)
        for at in range(run):
            totals[0, at], totals[1, at] = weights[channel, 0], weights[second, 0]
        own, other = weights[channel], weights[second]
        for tap in range(0, whole, 4):
            a, b, c, d = own[tap + 1], own[tap + 2], own[tap + 3], own[tap + 4]
            e, f, g, h = other[tap + 1], other[tap + 2], other[tap + 3], other[tap + 4]
            one, two, three, four = starts[tap], starts[tap + 1], starts[tap + 2], starts[tap + 3]
            for at in range(run):
                p, q = staged[np.uintp(one + at)], staged[np.uintp(two + at)]
                r, s = staged[np.uintp(three + at)], staged[np.uintp(four + at)]
                totals[0, at] += a * p + b * q + c * r + d * s
                totals[1, at] += e * p + f * q + g * r + h * s
        for tap in range(whole, len(starts)):
            a, e, one = own[tap + 1], other[tap + 1], starts[tap]
            for at in range(run):
                p = staged[np.uintp(one + at)]
                totals[0, at] += a * p
                totals[1, at] += e * p
        for which in range(second - channel + 1):
            for y in range(side):
                for x in range(side):
                    value = totals[which, np.uintp(y * (side + 1) + x)]
                    out[channel + which, y, x] = value if value > floor else floor


@summing_kernel
def _sum_groups(values: Array, groups: Array, sums: Array, out: Array) -> None:
    for place in range(len(values)):
        for way in range(len(groups)):
            sums[way, np.uintp(groups[way, place])] += values[place]
    for way in range(len(groups)):
        for place in range(len(values)):
            out[way, place] = sums[way, np.uintp(groups[way, place])]
