"""Numba's disk cache, made safe against damaged files, full disks and processes that compile at once."""

import contextlib
import hashlib
import pickle
from collections.abc import Iterator
from typing import Any

from numba.core import caching, dispatcher


def keep_on_disk(compiled: Any, edition: bytes, kind: Any = caching.FunctionCache) -> None:
    """Cache a compiled function until its source file or `edition` changes, if any folder is writable."""
    with contextlib.suppress(RuntimeError, OSError):
        cache = kind(compiled.py_func)
        stamp = cache._impl.locator.get_source_stamp(), edition
        # Other programs keep a library's kernels in the same folder, in Numba's own format.
        cache._cache_file = _CheckedFiles(cache.cache_path, f"{cache._impl.filename_base}.checked", stamp)
        # The kernel works all the same if it cannot be saved.
        cache.save_overload = _despite_os_errors()(cache.save_overload)
        compiled._cache = cache


@contextlib.contextmanager
def for_library() -> Iterator[None]:
    """Give this cache to the functions that a library declares meanwhile with ``cache=True``.

    Numba's own raises an error where no folder is writable. Use it from one thread at a time.
    """
    usual = dispatcher.Dispatcher.enable_caching
    dispatcher.Dispatcher.enable_caching = lambda compiled: keep_on_disk(compiled, b"")
    try:
        yield
    finally:
        dispatcher.Dispatcher.enable_caching = usual


@contextlib.contextmanager
def _despite_os_errors() -> Iterator[None]:
    with contextlib.suppress(OSError):
        yield


class _CheckedFiles(caching.IndexDataCacheFile):  # type: ignore[misc]
    """Whatever cannot be trusted counts as missing, so it is compiled and written again.

    Machine code is sealed with its key, because two processes can give one file name to two signatures.
    """

    def save(self, key: Any, data: Any) -> None:
        code = self._dump(data)
        super().save(key, (self._seal(key, code), code))

    def load(self, key: Any) -> Any:
        try:
            seal, code = super().load(key)
            return pickle.loads(code) if seal == self._seal(key, code) else None
        except Exception:  # a damaged pickle can raise anything
            return None

    def _load_index(self) -> dict[Any, str]:
        try:
            return dict(super()._load_index())
        except Exception:
            return {}

    def _seal(self, key: Any, code: bytes) -> bytes:
        return hashlib.sha256(repr((key, self._source_stamp, self._version)).encode() + code).digest()
