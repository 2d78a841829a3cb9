"""Cut a grid into blocks, so that temporaries stay in the cache, threads share work and Ctrl-C gets in."""

import itertools
import math
from typing import NamedTuple

from tightcut._arrays import Array, Box, Shape, extents, flat_step

_BLOCK = 40_000  # pixels
_GROWTH, _FEWEST = 5, 12  # a large grid's blocks are larger, or threads would mostly wait for the GIL


class Block(NamedTuple):
    """The same pixels as a range of flat indices and as a box."""

    span: slice
    box: Box

    @property
    def size(self) -> int:
        return int(self.span.stop - self.span.start)

    def copy(self, values: Array, out: Array) -> Array:
        """Write its part of a grid in any layout, or one number, to the flat `out`. Return that as a box."""
        shaped = out.reshape(extents(self.box))
        shaped[...] = values[self.box] if values.ndim else values
        return shaped


def blocks(shape: Shape) -> list[Block]:
    """They are the same on any number of threads, so sums over them round the same way."""
    whole = [slice(0, length) for length in shape]
    if (size := math.prod(shape)) <= _BLOCK:
        return [Block(slice(0, size), tuple(whole))]
    most = min(max(size // _FEWEST, _BLOCK), _GROWTH * _BLOCK)
    axis = next(axis for axis in range(len(shape)) if math.prod(shape[axis + 1 :]) <= most)
    inner, found = math.prod(shape[axis + 1 :]), []
    for lead in itertools.product(*map(range, shape[:axis])):
        for rows in spans(shape[axis], most // inner):
            start = flat_step(shape[: axis + 1], (*lead, rows.start)) * inner
            box = (*(slice(index, index + 1) for index in lead), rows, *whole[axis + 1 :])
            found.append(Block(slice(start, start + (rows.stop - rows.start) * inner), box))
    return found


def are_many(found: list[Block]) -> bool:
    """Whether a grid is large enough to repay the ways of saving memory and passes over it."""
    return len(found) > 4


def spans(count: int, length: int) -> list[slice]:
    """Cut `range(count)` into slices."""
    return [slice(start, min(start + length, count)) for start in range(0, count, length)]
