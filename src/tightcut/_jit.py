"""The decorators that compile kernels, and the instructions that they may use beyond Numba's own."""

import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, event
from numba.extending import intrinsic, overload

from tightcut._arrays import Array
from tightcut._kernel_cache import keep_on_disk

Function = TypeVar("Function", bound=Callable[..., Any])

# Without the runtime (`_nrt`) a kernel cannot allocate, and pays no reference counting on arrays.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
# All kernels depend on this file, and Numba would watch only their own.
_EDITION = hashlib.sha256(Path(__file__).read_bytes()).digest()


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Says once why a first run is slow. Kernels that come from the cache raise no event."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("tightcut."):
            self.said = True
            logging.getLogger("tightcut").warning(
                "tightcut: compiling for this machine, which takes some seconds the first time only"
            )

    def on_end(self, _: Any) -> None:
        pass


_NOTICE = _CompileNotice()
event.register("numba:compile", _NOTICE)


def has_compiled() -> bool:
    """Whether this process has compiled a kernel, rather than found them all in the cache."""
    return _NOTICE.said


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function that Python calls, on first use, and keep the result on disk."""
    compiled = numba.njit(**_OPTIONS, **options)(function)
    if not numba.config.DISABLE_JIT:
        keep_on_disk(compiled, _EDITION)
    return cast(Function, compiled)


def summing_kernel(function: Function) -> Function:
    """A kernel, with its helpers, whose float sums the compiler may reorder, so that they vectorise."""
    return kernel(function, fastmath={"reassoc", "contract"})


def helper(function: Function) -> Function:
    """Compile a function that only kernels call. Keep it in their file: the cache watches no other."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A helper that is pasted into its one caller, which spares compiling it twice. Time both ways."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def prefetch(array: Array, row: Any) -> None:
    """In a kernel, ask the processor to start loading `array[row]`."""


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_: Any, array: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        index = context.cast(builder, arguments[1], row, numba.intp)
        distance = builder.mul(index, builder.extract_value(view.strides, 0))
        address = builder.gep(builder.bitcast(view.data, cgutils.voidptr_t), [distance])
        word = ir.IntType(32)
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        instruction = cgutils.get_or_insert_function(builder.module, prototype, "llvm.prefetch.p0")
        builder.call(instruction, [address, word(0), word(3), word(1)])  # read, keep close, data
        return context.get_dummy_value()

    return numba.void(array, row), generate


overload(prefetch, jit_options=_OPTIONS)(lambda array, row: lambda array, row: _prefetch(array, row))


def least(first: Any, second: Any) -> Any:
    """In a kernel, the smaller of two whole numbers whose difference fits an int64, without a branch."""
    return np.int64(min(first, second))


@intrinsic  # type: ignore[untyped-decorator]
def _least(_: Any, first: Any, second: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # A plain comparison would be rewritten as LLVM's own minimum, which drops the hint.
        is_less = builder.icmp_signed("<", builder.sub(*arguments), arguments[0].type(0))
        choice = builder.select(is_less, *arguments)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    return numba.int64(numba.int64, numba.int64), generate


overload(least, jit_options=_OPTIONS)(lambda first, second: lambda first, second: _least(first, second))
