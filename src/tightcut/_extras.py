"""The words for a library that is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needing(extra: str, things: str) -> Iterator[None]:
    """Turn a failed import into the command that installs the extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ImportError(f"{things} need {error.name}: pip install 'tightcut[{extra}]'") from error
