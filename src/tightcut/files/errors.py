"""The errors that a user can mend, and their words."""

from collections.abc import Iterator
from contextlib import contextmanager

USER_ERRORS = (OSError, ValueError, ImportError, MemoryError)  # any other is a bug


def one_line(error: object) -> str:
    """Return an error's or a problem's words. Names from a file must not steer the terminal."""
    words = "".join(each if each.isprintable() else " " for each in str(error)).split()
    return " ".join(words) or ("out of memory" if isinstance(error, MemoryError) else repr(error))


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Say where a bad value is."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None
