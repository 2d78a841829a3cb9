"""The network's layers, written once for NumPy, which runs it, and PyTorch, which trains it.

Each stage is a small U-Net. It sees the cues, and for every bin what the last stage made of the bins that
look like it. So the stages take turns with the colours as GrabCut's rounds do, but also judge shapes.
"""

from collections.abc import Callable
from typing import Any, Protocol

_STAGES = 2
_WIDTHS = (16, 16, 24, 32)  # channels at each halving of the size


class Backend(Protocol):
    """Operations on stacks of (examples, channels, rows, columns). `xp` is the module for the usual ones."""

    xp: Any

    def layer(self, name: str, stack: Any, channels: int, size: int, rectified: bool = True) -> Any:
        """Convolve with a square of `size`. A size of 2 also halves the sides."""

    def doubled(self, stack: Any) -> Any:
        """Repeat each row and column."""


def stage_logits(backend: Backend, planes: Any, group_sums: Callable[[Any], Any]) -> list[Any]:
    """Return each stage's log-odds of object. `group_sums` sums a plane over each bin's own groups."""
    xp = backend.xp
    allowed, seen = (planes[:, :1] + 1) / 2, 1 - planes[:, 1:2]
    sizes = group_sums(seen) + 0.5

    def shares(plane: Any) -> Any:
        return group_sums(plane * seen) / sizes

    central = (1 - (planes[:, 2:3] ** 2 + planes[:, 3:4] ** 2) / 2).clip(min=0) ** 2
    cues = [planes, xp.log(shares(1 - allowed) + 0.02) / 2 + 1, 4 * shares(central) - 2]
    found = [_stage(backend, "0", xp.concatenate(cues, axis=1))]
    for stage in range(1, _STAGES):
        chances = (1 + xp.tanh(found[-1] / 2)) / 2 * allowed
        alike = 0.02 + 0.96 * shares(chances)
        stack = xp.concatenate([*cues, 2 * chances - 1, xp.log(alike / (1 - alike)) / 2], axis=1)
        found.append(found[-1] + _stage(backend, str(stage), stack))
    return found


def _stage(backend: Backend, stage: str, stack: Any) -> Any:
    def layer(name: str, stack: Any, level: int, size: int, rectified: bool = True) -> Any:
        return backend.layer(f"{name}{level}_{stage}", stack, _WIDTHS[level], size, rectified)

    last, passed = len(_WIDTHS) - 1, [layer("first", stack, 0, 1)]
    for level in range(1, last + 1):
        passed.append(layer("down", layer("halve", passed[-1], level, 2), level, 3))
    stack = passed[last] + layer("whole", passed[last].mean(axis=(2, 3), keepdims=True), last, 1, False)
    for level in range(last, 0, -1):
        narrowed = layer("narrow", layer("up", stack, level, 3), level - 1, 1, False)
        stack = passed[level - 1] + backend.doubled(narrowed)
    return backend.layer(f"last_{stage}", stack.clip(min=0), 1, 3, False)
