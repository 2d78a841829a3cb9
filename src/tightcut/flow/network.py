"""An integer flow network on a grid: the arrays that the kernels work on, and the calls that drive them."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from tightcut._arrays import Array, Mask
from tightcut._memory import require
from tightcut.flow import waves
from tightcut.flow.fixed_point import FixedPoint
from tightcut.flow.slabs import Slabs

_SLICE = 1 << 18  # node visits between two returns to Python: some tens of milliseconds at most
_NODE_BYTES = 12  # depth, parent, side, and the part of the queues that is usually touched
_FILL = 256  # nodes whose arcs stay in the cache while each offset is written
_NO_ROOM = np.empty(0, np.uint32)


def check_size(pixels: int, name: str) -> None:
    """Refuse a grid whose nodes, with their padding, could not be numbered."""
    if pixels > waves.MAX_NODES // 2:
        raise ValueError(f"{name} has {pixels:,} pixels; the limit is {waves.MAX_NODES // 2:,}")


def network_bytes(pixels: int, degree: int, itemsize: int = 4) -> int:
    """Return about how much memory a `Network` takes."""
    return pixels * (_NODE_BYTES + itemsize * (degree + 1))


class Network:
    """A dynamic minimum cut with whole-number capacities. The source side is the object.

    Parameters
    ----------
    pixels : int
        How many there are. They have no capacities until `write`.
    steps : int32 array
        How far away each pair's neighbour and the opposite one are: of shape (2 * pairs,) on a full
        grid, and (pixels, 2 * pairs) on a sparse domain.
    scale : FixedPoint
        Bounds the capacities and the supplies.
    threads : int
        For the solves that start with no forest.
    """

    def __init__(self, pixels: int, steps: Array, scale: FixedPoint, threads: int = 1) -> None:
        degree, full_grid = steps.shape[-1], steps.ndim == 1
        require(network_bytes(pixels, degree, scale.dtype.itemsize), f"a graph of {pixels:,} pixels")
        # Nodes with no arcs at both ends spare the kernels any test for the edge of the grid.
        first = max(steps.tolist(), default=0) if full_grid else 0
        count, self._pixels = pixels + 2 * first, slice(first, first + pixels)
        self.scale = scale
        self._state = waves.State(
            residual=np.zeros((count, degree), scale.dtype),
            excess=np.zeros(count, scale.dtype),
            steps=steps.ravel(),
            stride=0 if full_grid else degree,
            first=first,
            depth=np.empty(count, np.int32),
            parent=np.empty(count, np.int8 if degree < 128 else np.int16),
            **waves.workspace(0, count),
        )
        self._slabs = Slabs(self._state, self._pixels, threads)
        self._excess, self._side = self._state.excess[self._pixels], np.zeros(count, bool)
        self._edits, self._most_edits = 0, min(max(count // 4, 16), count)
        self._forest_is_kept = self._solving = False
        self.side: Mask = self._side[self._pixels]
        """The last solve's flat mask. It is a view that later solves update."""

    @property
    def flip_count(self) -> int:
        """How many times a pixel has changed sides, over all solves."""
        return int(self._state.cursor["flips"][0])

    def write(self, start: int, forward: Array, backward: Array, columns: slice) -> None:
        """Before the first solve, set the arcs of the pixels from `start` on. Threads may share this.

        Some `columns` of `forward` and `backward`, which have a row for each pair, are the weights to and
        from each pixel's neighbour, and 0 where it has none.
        """
        first, rule = self._state.first + start, self.scale.weight_rule(forward.dtype.kind == "i")
        ends, words = (columns.start, columns.stop), np.empty((2, _FILL), self.scale.dtype)
        waves.fill_arcs(self._state, forward, backward, ends, first, rule, words)

    def weights(self, pairs: Array, pixels: Array) -> Array:
        """Return what `write` made of some symmetric edges, with the scale's `fraction`."""
        self._slabs.open()
        state, nodes = self._state, pixels + self._state.first
        steps = state.steps[nodes * state.stride + 2 * pairs]
        inward = state.residual[nodes, 2 * pairs].astype(np.int64)
        outward = np.where(steps, state.residual[nodes + steps, 2 * pairs + 1], 0)
        whole, spare = ((inward >> waves.SPARE) + (outward >> waves.SPARE)) >> 1, (1 << waves.SPARE) - 1
        if not self.scale.fraction:
            return np.asarray(whole)
        return np.asarray(whole << self.scale.fraction | (outward & spare) << waves.SPARE | inward & spare)

    def excess(self, pixels: Array | None = None) -> Array:
        """Lend the flat excesses, for those of `pixels`, or else of all, to be added to.

        A supply from the source counts as positive, and a capacity to the sink as negative.
        """
        if self._solving:  # the queues of an interrupted solve rely on the excesses
            self.solve()
        if pixels is None or self._edits + len(pixels) > self._most_edits:
            self._forest_is_kept = False
        else:
            self._state.seeds[self._edits : self._edits + len(pixels)] = pixels
            self._edits += len(pixels)
        return self._excess

    def pin(self, pixels: Array) -> None:
        """Force pixels that are not pinned into the object, whatever their supply, until `unpin`."""
        self.excess(pixels)[pixels] += 2 * self.scale.hard

    def unpin(self, pixels: Array) -> None:
        """Undo `pin`."""
        self.excess(pixels)[pixels] -= 2 * self.scale.hard

    @contextmanager
    def rewritten(self) -> Iterator[tuple[Array, Array, int]]:
        """Lend `room`, `excess` and `first`, for a kernel to write another problem on the same grid.

        Pixel `p` is node ``first + p``, and ``room[node, d] >> SPARE`` is the capacity into it from the
        node ``steps[d]`` further on. The other nodes must be left with no room and no excess.
        """
        self._slabs.open()
        self._forest_is_kept = self._solving = False
        yield self._state.residual, self._state.excess, self._state.first

    def pin_costs(self, pixels: Array) -> Array:
        """Return the flow that each of some background pixels takes when it alone is pinned.

        A pin is moved on in one step, so that most of its flow only has to come from next door.
        """
        costs = np.empty(len(pixels), np.int64)
        for index, pixel in enumerate(pixels[:, None]):
            self.pin(pixel)
            self.solve()
            self.unpin(pixel)
            costs[index] = -self._excess[pixel[0]]
        self.solve()
        return costs

    def solve(self) -> None:
        """Find the cut."""
        self._solve(_NO_ROOM)

    def flips(self) -> Array:
        """Find the cut, and return the pixels that changed sides since the last one, in rising order."""
        nodes = self._state.queue
        return np.subtract(nodes[: self._solve(nodes)], self._state.first, dtype=np.int64)

    def slices(self, budget: int = _SLICE) -> Iterator[None]:
        """Do the work of `solve`, pausing after about `budget` node visits. It may be left at any pause."""
        if not self._forest_is_kept:
            self._edits = 0
            yield from self._slabs.begin(budget)
        self._solving = True
        # Ctrl-C between these lines leaves a new forest to be grown, never an edit forgotten.
        self._forest_is_kept = False
        edits, self._edits = self._edits, 0
        done = waves.advance(self._state, edits, budget)
        self._forest_is_kept = True
        if not done:
            yield
            yield from waves.finish(self._state, budget)

    def _solve(self, flips: Array) -> int:
        for _ in self.slices():
            pass
        count = waves.read_flips(self._state.depth, self._side, self._state.cursor, flips)
        self._solving = False
        return count
