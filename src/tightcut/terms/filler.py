"""The filler around a CT's field of view, such as -3024."""

import numpy as np

from tightcut._arrays import Array, distinct
from tightcut._memory import require

_BELOW_AIR, _AIR, _FAT, _ABOVE_BONE = -1100, -1000, -200, 3100  # Hounsfield units
_SAMPLES, _DRAWN_LEVELS = 4000, 8  # a drawing has few levels, and a scan has noise


def filled_with_air(values: Array) -> Array:
    """Return the values with air in place of any filler.

    Beside it all tissues would look alike, and the rim of real air would stand out as an object.
    """
    if values.dtype.kind not in "if":
        return values
    least = values.min().item()
    if not (least < _BELOW_AIR and values.max() > _FAT):
        return values
    if len(distinct(values.flat[:: values.size // _SAMPLES | 1])) <= _DRAWN_LEVELS:
        return values
    require((2 + values.itemsize) * values.size, f"a copy of {values.size:,} voxels")
    low, fillers = values < _BELOW_AIR, np.count_nonzero(values == least)
    strays = np.count_nonzero(low) - fillers + np.count_nonzero(values > _ABOVE_BONE)
    if strays > 0.1 * min(fillers, values.size - fillers):  # no CT, or one whose real values reach so low
        return values
    return np.where(low, values.dtype.type(_AIR), values)
