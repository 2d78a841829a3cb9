"""Cheapest paths: of the object across a box, and of the background from side to side."""

import numpy as np

from tightcut._arrays import Array
from tightcut._jit import helper, kernel
from tightcut.priors.tightness import BACKGROUND, Tightness

_NODE_BITS = 30  # a heap entry is a distance and a node in one integer
_UNIT = 2**31  # the tolls along a path add up to about this at most
_SLICE = 1 << 18  # nodes settled between two returns to Python
_SEARCHED, _PATHS = 2**20, (8, 64)  # pixels searched for crossing paths in one round, and how many paths


def crossing_paths(values: Array, below: float) -> tuple[list[tuple[Array, Array]], float]:
    """Return 4-connected paths from the first column to the last, and a floor on all sums.

    Each path is the cheapest once those before it are raised to 1, and its values add up to under `below`.
    The floor is the least sum of any path, or 1 if that is less.
    """
    tolls = np.pad((np.minimum(values, 1) * _UNIT).astype(np.int64) + 1, 1, constant_values=-1)
    width, nodes = tolls.shape[1], np.arange(tolls.size)
    tolls, ends = tolls.ravel(), nodes % width == width - 2
    steps = np.broadcast_to(np.array([1, -1, width, -width], np.int32), (tolls.size, 4))
    paths: list[tuple[Array, Array]] = []
    least = 1.0
    starts = nodes[1::width][1:-1].copy()
    for _ in range(np.clip(_SEARCHED // values.size, *_PATHS)):
        if not len(path := _cheapest(tolls, steps, nodes, starts, ends, _UNIT)):
            break
        place = path // width - 1, path % width - 1
        least = min(least, total := float(values[place].sum()))
        if total >= below:
            break
        tolls[path] += int((1 - total) * _UNIT / len(path)) + 1
        paths.append(place)
    return paths, least - values.size / _UNIT  # less what rounding may hide


def cheapest_bridge(tightness: Tightness, goal: int, pixels: Array, costs: Array, steps: Array) -> Array:
    """Return the background nodes of a cheapest path that meets a goal: a short list of pins to try.

    Nodes are the mask's flat `pixels`. The object is free to cross, and other nodes cost `costs`. The
    path avoids nodes whose cost is infinite, and is empty if it cannot. `steps[node]` says how far away
    a node's neighbours are.
    """
    pieces, touched = tightness.look_up(goal, pixels)
    (tolls, circle), ends = np.empty((2, len(pixels)), np.int64), np.empty((2, len(pixels)), bool)
    faces, leaders = tightness.goals[goal][1:], np.full(pieces.max(initial=0) + 1, -1)
    _lay_out(pieces, touched, np.ascontiguousarray(costs, np.float64), faces, tolls, circle, ends, leaders)
    # From a face that a large piece touches, the search would spread all around that piece.
    near, far = sorted(ends, key=np.count_nonzero)
    nodes = _cheapest(tolls, steps, circle, near.nonzero()[0], far, 2 * _UNIT)
    return np.asarray(nodes[pieces[nodes] < 0])


def _cheapest(tolls: Array, steps: Array, circle: Array, starts: Array, ends: Array, limit: int) -> Array:
    """Return the nodes of a cheapest path, or none if it costs more than `limit`. A toll of -1 bars."""
    work, at = np.empty((3, len(tolls)), np.int64), np.zeros(4, np.int64)
    work[0] = -1
    while (length := _search(tolls, steps, circle, starts, ends, limit, work, at)) < 0:
        starts = starts[:0]
    return np.array(work[1, :length])


@kernel
def _lay_out(
    pieces: Array,
    touched: Array,
    costs: Array,
    faces: tuple[int, int],
    tolls: Array,
    circle: Array,
    ends: Array,
    leaders: Array,
) -> None:
    """Write a bridge's search problem."""
    total = 0.0
    for node in range(len(pieces)):
        total += costs[node] if pieces[node] == BACKGROUND and costs[node] < np.inf else 0.0
    scale = _UNIT / max(total, 1.0)
    for node in range(len(pieces)):
        piece, circle[node], tolls[node] = pieces[node], node, -1
        if piece >= 0:
            # A piece may be joined up only through pixels that are no nodes, so link its nodes in a circle.
            leader = leaders[piece] = node if leaders[piece] < 0 else leaders[piece]
            circle[node], circle[leader], tolls[node] = circle[leader], node, 0
        elif piece == BACKGROUND and costs[node] < np.inf:
            tolls[node] = costs[node] * scale
        for end in range(2):
            ends[end, node] = (tolls[node] >= 0) & (touched[node] & faces[end] == faces[end])


@kernel
def _search(
    tolls: Array, steps: Array, circle: Array, starts: Array, ends: Array, limit: int, work: Array, at: Array
) -> int:
    """Dijkstra's algorithm. Return the length of the path, which is left in the heap's place, or -1 to pause.

    With costs on nodes, the first way found to a node is its best. Free nodes need only a plain queue.
    """
    previous, heap, queue = work[0], work[1], work[2]
    size, head, tail, distance = at[0], at[1], at[2], at[3]
    for start in starts:
        previous[start] = queue[tail] = start
        if tolls[start]:
            size = _push(heap, size, tolls[start] << _NODE_BITS | start)
        else:
            tail += 1
    for _ in range(_SLICE):
        if head < tail:
            node = queue[head]
            head += 1
        elif size and heap[0] >> _NODE_BITS <= limit:
            distance, node = heap[0] >> _NODE_BITS, heap[0] & ((1 << _NODE_BITS) - 1)
            size = _pop(heap, size)
        else:
            return 0
        if ends[node]:
            heap[0], length = node, 1
            while previous[node] != node:
                heap[length] = node = previous[node]
                length += 1
            return length
        for direction in range(steps.shape[1] + 1):
            other = np.uintp(node + steps[node, direction] if direction < steps.shape[1] else circle[node])
            if previous[other] < 0 and tolls[other] >= 0:
                previous[other] = node
                if tolls[other]:
                    size = _push(heap, size, (distance + tolls[other]) << _NODE_BITS | np.int64(other))
                else:
                    queue[tail] = other
                    tail += 1
    at[0], at[1], at[2], at[3] = size, head, tail, distance
    return -1


@helper
def _push(heap: Array, size: int, entry: int) -> int:
    slot = size
    while slot and heap[(slot - 1) >> 1] > entry:
        heap[slot], slot = heap[(slot - 1) >> 1], (slot - 1) >> 1
    heap[slot] = entry
    return size + 1


@helper
def _pop(heap: Array, size: int) -> int:
    size -= 1
    slot, entry = 0, heap[size]
    while 2 * slot + 1 < size:
        child = 2 * slot + 1
        child += heap[child + 1] < heap[child]
        if heap[child] >= entry:
            break
        heap[slot], slot = heap[child], child
    heap[slot] = entry
    return size
