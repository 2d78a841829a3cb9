"""The three ways to start the rounds in a box: from the network's sketch, from thirds, from a guess."""

import functools
from dataclasses import dataclass

import numpy as np

from tightcut._arrays import Array, Mask
from tightcut.segmentation.cells import Cells
from tightcut.segmentation.scene import Scene
from tightcut.segmentation.sketch.running import sketch
from tightcut.segmentation.thirds import background_on_border, first_guess

_GAIN, _FINE_GAIN = 3.0, 1.0  # nats for each unit of the sketch's log-odds
_SURE, _SUREST = 1.5, 4  # the log-odds of cells that are learnt from, and the greatest that are believed
_LEANING = 0.2  # log-odds for the object, which smoothing works against
_BLIND_ROUNDS = 4
_LUMP = 4.0  # nats at the centre for a lump that fills the box: the best guess where colour says nothing
_EDGE_COST, _EDGE_ZONE = 1.6, 0.15  # nats at the box's sides, fading over this part of the way to its centre
_BORDER_COST = 3.0  # on the image's border, where an object has no boundary to pay for
_GUESS_WEIGHT = 1.0  # nats for being object outside a caller's guess; inside, it may be far too wide


@dataclass(frozen=True)
class Start:
    """The flat coarse cells from which to learn the object and the background first, and more.

    Attributes
    ----------
    around : array
        Colours that are background in every round.
    costs : array
        What each cell pays for being object, whatever its colour.
    fine_costs : array or None
        The same at finer scales.
    last_resort : array or None
        More costs, for when a cut finds only specks.
    """

    on: Mask
    off: Mask
    around: Array
    costs: Array
    rounds: int
    fine_costs: Array | None = None
    last_resort: Array | None = None


def from_sketch(scene: Scene, inside: Mask) -> Start:
    """Start a 2-D scene. `inside` says which cells may be object."""
    odds = sketch(scene) + np.float32(_LEANING)
    odds += max(2 * _SURE - odds[inside].max(), 0)  # an object is surely there
    on, off, around = inside & (odds > _SURE), inside & (odds < -_SURE), _around(scene)
    if not around.size:
        around = scene.coarse_colors[:, odds <= odds.min() + _SURE]
    doubts = -odds.clip(-_SUREST, _SUREST)
    rounds = 1 if scene.coarse.size > 1 else 2  # or a finer scale is the second
    return Start(on, off, around, _GAIN * doubts, rounds, _FINE_GAIN * doubts)


def from_thirds(scene: Scene, inside: Mask) -> Start:
    """Start a scene of any dimension, from the box's third that is most central and least like the ring."""
    radii, edge_costs = _places(scene.coarse)
    around = _around_or_border(scene, inside, radii)
    on, off = np.zeros((2, len(inside)), bool)
    colors = scene.coarse_colors.compress(inside, axis=1)
    on[inside], off[inside] = first_guess(colors, radii[inside], around, scene.rounding)
    costs = edge_costs + np.float32(_BORDER_COST) * scene.coarse.border.ravel()
    return Start(on, off, around, costs, _BLIND_ROUNDS, last_resort=_LUMP * (radii - 1).clip(None, 1))


def from_guess(scene: Scene, inside: Mask, shares: Array) -> Start:
    """Start from a caller's mask, given as the object's share of each cell."""
    on = inside & (shares >= shares[inside].max() / 2)
    around = _around_or_border(scene, inside, _places(scene.coarse)[0])
    return Start(on, inside & ~on, around, (1 - shares).astype(np.float32) * _GUESS_WEIGHT, _BLIND_ROUNDS)


def _around(scene: Scene) -> Array:
    return np.hstack([scene.ring_colors, scene.coarse_colors.compress(scene.coarse_clear, axis=1)])


def _around_or_border(scene: Scene, inside: Mask, radii: Array) -> Array:
    colors, border = scene.coarse_colors, scene.coarse.border.ravel()
    if np.count_nonzero(scene.coarse.outside.ravel() | scene.coarse_clear) >= border.sum() / 5:
        return _around(scene)
    # The box all but fills the image.
    stand_ins = background_on_border(colors[:, border], colors[:, inside], radii[inside], scene.rounding)
    return np.hstack([_around(scene), stand_ins])


def _places(cells: Cells) -> tuple[Array, Array]:
    """Return each cell's squared distance from the box's centre, and what it pays for being near a side."""
    reaches = [
        np.abs((np.arange(length, dtype=np.float32) - side.start + 0.5) * (2 / count) - 1)
        for length, side, count in zip(cells.shape, cells.box, cells.box_shape, strict=True)
    ]
    from_centre = functools.reduce(np.add.outer, [reach**2 for reach in reaches]).ravel()
    to_side = 1 - functools.reduce(np.maximum.outer, reaches).ravel()
    return from_centre, _EDGE_COST * np.maximum(1 - to_side / _EDGE_ZONE, 0)
