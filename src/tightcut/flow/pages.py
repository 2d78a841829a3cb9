"""Large arrays of which little is ever written."""

import mmap

import numpy as np

from tightcut._arrays import Array

_LARGE = 4 << 20  # bytes from which NumPy asks for pages of 2 MB


def unwritten(count: int, dtype: type[np.generic], zeros: bool = False) -> Array:
    """Return `numpy.empty` or `zeros`, but in small pages that go back to the system when it is freed."""
    nbytes = count * np.dtype(dtype).itemsize
    if nbytes < _LARGE:
        return (np.zeros if zeros else np.empty)(count, dtype)
    try:
        return np.frombuffer(mmap.mmap(-1, nbytes, access=mmap.ACCESS_COPY), dtype)
    except OSError as error:
        raise MemoryError(f"cannot reserve {nbytes:,} bytes of address space") from error
