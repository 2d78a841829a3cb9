"""The relaxation with one value for each region of a partition: a small linear program."""

from typing import Any

import numpy as np
from scipy import sparse

from tightcut._arrays import Array, Mask
from tightcut._jit import helper, kernel
from tightcut.flow.graph import GridGraph
from tightcut.priors.highs import solve_program

_FIXED = -1  # in place of a region's number
_FINITE = 1e15  # HiGHS takes far greater costs for infinite. Clipping one only weakens the bound.


class Regions:
    """A partition of the pixels that are neither in the plain cut nor forbidden, which only gets finer.

    Energies are counted from the plain cut's. An arc is a symmetric weight plus a term in each end.
    """

    def __init__(self, graph: GridGraph, plain: Mask) -> None:
        unary, arcs = graph.unaries.shifted(slice(None)), graph.arcs
        self._free = ~plain & (unary != np.inf)
        self._unary = np.where(self._free, unary, 0.0)
        edges = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
        for step, forward, backward in zip(arcs.steps[::2].tolist(), *arcs.weights(), strict=True):
            beyond = np.roll(self._free, -step)
            for sign, tails in ((1, self._free & ~beyond), (-1, beyond & ~self._free)):
                tails = np.flatnonzero(tails & ((forward > 0) | (backward > 0)))
                own, other = (tails, tails + step)[::sign]
                outward, inward = (forward[tails], backward[tails])[::sign]
                self._unary[own] += np.where(plain[other], -inward.astype(float), outward)
            tails = np.flatnonzero(self._free & beyond & ((forward > 0) | (backward > 0)))
            outward, inward = forward[tails] / 2, backward[tails] / 2
            self._unary[tails] += outward - inward
            self._unary[tails + step] -= outward - inward
            edges.append((tails, tails + step, np.asarray(outward + inward, float)))
        tails, heads, self._weights = map(np.concatenate, zip(*edges, strict=True))
        self._ends = np.stack([tails, heads], axis=1).astype(np.uint32)
        # The LP solver's tolerances are absolute, so costs go to it near 1.
        sizes = np.abs(self._unary[self._unary != 0])
        self._unit = float(np.median(sizes[:: 1 + len(sizes) // 1000])) if len(sizes) else 1.0
        self._labels = np.where(self._free, 0, _FIXED).astype(np.int32)
        self.count = 0
        self.split(self._free)

    def split(self, side: Mask) -> Array:
        """Split regions along a mask's outline, and into connected parts. Return the mask's region values."""
        leaders, between = np.arange(len(side), dtype=np.uint32), np.empty(len(self._ends) + 1, np.int64)
        self.count, count = _split(self._labels, side, self._ends, leaders, between)
        between, shape = between[:count], (self.count, self.count)
        self._costs = np.bincount(self._labels + 1, self._unary, self.count + 1)[1:]
        ends = np.sort(self._labels[self._ends[between]], axis=1)
        self._borders = sparse.coo_array((self._weights[between], ends.T), shape).tocsr().tocoo()
        values = np.zeros(self.count + 1)
        values[self._labels[side]] = 1
        return values[:-1]

    def energy(self, values: Array) -> float:
        borders = self._borders
        steps = np.abs(values[borders.row] - values[borders.col])
        return float((self._costs * values).sum() + (borders.data * steps).sum())

    def spread(self, values: Array) -> Array:
        """Return the regions' values as those of the pixels, with 0 on fixed ones."""
        return np.append(values, 0).take(self._labels)

    def solve(self, sets: sparse.csr_array) -> tuple[Array, Array]:
        """Return the best region values that add up to 1 over each set of pixels, and each set's price.

        This solves the dual, which has a row for each region only: flows across the borders, and prices
        that pay the regions' costs.
        """
        borders, rows = self._borders, sets.tocoo()
        flows, prices = borders.nnz, sets.shape[0]
        free = self._free[rows.col]
        blocks = [
            (borders.row, np.arange(flows), 1),
            (borders.col, np.arange(flows), -1),
            (self._labels[rows.col[free]], flows + rows.row[free], 1),
            (np.arange(self.count), flows + prices + np.arange(self.count), -1),  # where a value reaches 1
        ]
        region, column, sign = zip(*blocks, strict=True)
        places = np.concatenate(region), np.concatenate(column)
        matrix = sparse.coo_array((np.repeat(np.array(sign, float), list(map(len, region))), places)).tocsc()
        bounds = np.repeat([[0], [np.inf]], matrix.shape[1], axis=1)
        bounds[:, :flows] = np.minimum(borders.data / self._unit, _FINITE) * [[-1], [1]]
        gains = np.repeat([0.0, -1, 1], [flows, prices, self.count])
        best, values = solve_program(gains, matrix, np.minimum(self._costs / self._unit, _FINITE), bounds)
        return values.clip(0, 1), best[flows : flows + prices].clip(0) * self._unit


@helper
def _find(leaders: Array, pixel: Any) -> Any:
    while leaders[pixel] != pixel:
        leaders[pixel] = leaders[leaders[pixel]]
        pixel = leaders[pixel]
    return pixel


@kernel
def _split(labels: Array, side: Mask, ends: Array, leaders: Array, between: Array) -> tuple[int, int]:
    """Number the new regions, and list the edges between them. Return how many there are of each."""
    count = regions = 0
    for edge in range(len(ends)):
        tail, head = ends[edge, 0], ends[edge, 1]
        if labels[tail] != labels[head] or side[tail] != side[head]:
            between[count] = edge
            count += 1
        elif leaders[tail] != leaders[head]:
            tail, head = _find(leaders, tail), _find(leaders, head)
            leaders[max(tail, head)] = min(tail, head)
    for pixel in range(len(labels)):
        if labels[pixel] != _FIXED:
            labels[pixel] = regions if leaders[pixel] == pixel else labels[leaders[pixel]]
            regions += leaders[pixel] == pixel
    return regions, count
