"""The filler around a CT's field of view, such as -3024."""

import numpy as np

from tightcut._arrays import Array
from tightcut._memory import require

_AIR, _AIR_SPREAD, _FAT = -1000, 100, -200  # Hounsfield units


def filled_with_air(values: Array) -> Array:
    """Return the values with air in place of any filler.

    Beside it all tissues would look alike, and the rim of real air would stand out as an object.
    """
    if values.dtype.kind not in "if":
        return values
    least = values.min().item()
    if not (least < _AIR - _AIR_SPREAD and values.max() > _FAT):
        return values
    require((2 + values.itemsize) * values.size, f"a copy of {values.size:,} voxels")
    filler = values == least
    if np.count_nonzero(filler) < 0.9 * np.count_nonzero(values < _AIR - _AIR_SPREAD):
        return values  # real values reach so low
    return np.where(filler, values.dtype.type(_AIR), values)
