"""The GPU: whether there is one, its memory, and the decorators that compile for it."""

import functools
import hashlib
import warnings
from collections.abc import Callable
from pathlib import Path
from threading import Lock
from typing import Any, cast

from numba import cuda, njit
from numpy.typing import DTypeLike

from tightcut._arrays import Array
from tightcut._jit import Function
from tightcut._kernel_cache import keep_on_disk

DeviceArray = Any
_THREADS = 1024  # one such block on each multiprocessor: all must run at once to wait for one another
_OUT_OF_MEMORY = 2  # the driver's code
_LAUNCHING = Lock()  # numba-cuda fails if two threads load a kernel at once
_SIMULATED = bool(cuda.config.ENABLE_CUDASIM)
# Kernels share helpers and constants with the CPU's, and Numba would watch only their own file.
_EDITION = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parents[1].rglob("*.py")))))


def check_present() -> None:
    if not cuda.is_available():
        cause = str(cuda.cuda_error() or "NVIDIA's compiler, libNVVM, is missing").strip()
        raise RuntimeError(f"device='cuda' needs an NVIDIA GPU and its driver: {cause}")


def empty(shape: int | tuple[int, ...], dtype: DTypeLike) -> DeviceArray:
    try:
        return cuda.device_array(shape, dtype)
    except cuda.cudadrv.driver.CudaAPIError as error:
        if error.code != _OUT_OF_MEMORY:
            raise
        raise MemoryError("the graph does not fit the GPU's free memory; use device='cpu'") from None


def copy(values: Array) -> DeviceArray:
    array = empty(values.shape, values.dtype)
    array.copy_to_device(values)
    return array


def kernel(function: Function) -> Function:
    """Compile a function that Python launches on all of the GPU's threads, and keep the result on disk."""
    if _SIMULATED:
        return cast(Function, lambda *arguments: cuda.jit(function)[1, 2](*arguments))
    compiled = cuda.jit(function, launch_bounds=_THREADS)
    keep_on_disk(compiled, _EDITION.digest(), cuda.dispatcher.CUDACache)

    def launch(*arguments: Any) -> None:
        with _LAUNCHING:
            _spread(compiled, cuda.get_current_device().MULTIPROCESSOR_COUNT)(*arguments)

    return cast(Function, launch)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, cuda.jit(function, device=True))


def shared(function: Function) -> Function:
    """Compile one of the CPU's helpers for the GPU. Simulated, it keeps Numba's rules for mixed types."""
    source = getattr(function, "py_func", function)
    return cast(Function, njit(source)) if _SIMULATED else helper(source)


@functools.cache
def _spread(compiled: Any, blocks: int) -> Callable[..., None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*Grid size")  # it takes a small GPU's whole grid for too small
        return cast(Callable[..., None], compiled[blocks, _THREADS])
