"""A first guess at object and background, from the box alone."""

import numpy as np

from tightcut._arrays import Array, Mask
from tightcut.segmentation.appearance import ColorModel

_CENTRE_WEIGHT = 0.75  # of nearness to the centre, where colour has 1
_ODD, _STANDS_OUT = 3, 70  # nats by which a colour is less likely than the rarest ones around the box
_MOSTLY = 0.6
_ALIKE = 0.7  # nats within which two sets of colours count as the same


def first_guess(colors: Array, from_centre: Array, around: Array, grain: float) -> tuple[Mask, Mask]:
    """Return the third of the box's cells that is likeliest to be object, and the least likely third."""
    background = ColorModel((around, 1), grain=grain)
    costs, usual = background.cost(colors), _quantiles(background.cost(around), 100)
    promise = _ranks(costs) - _CENTRE_WEIGHT * _ranks(from_centre)
    _, low, high, _ = _quantiles(promise, 3)
    on, off = promise >= high, promise <= low

    # An object on a plain background needs no guessing, and may be far more or less than a third. But odd
    # colours may also be just the blurred outline of an object whose own colour is seen around the box.
    odd = costs > usual[99] + _ODD
    rest = costs[~odd & _central(from_centre)]
    is_outline = len(rest) > 0 and _quantiles(rest, 2)[1] > usual[50] + _ALIKE
    if odd.any() and _quantiles(costs[odd], 4)[1] > usual[99] + _STANDS_OUT and not is_outline:
        return odd, off & ~odd
    return on, off


def background_on_border(border: Array, colors: Array, from_centre: Array, grain: float) -> Array:
    """Return the colours of the image's border, less those of an object that reaches it from the centre."""
    centre = colors[:, _central(from_centre)]
    border_model, centre_model = (ColorModel((group, 1), grain=grain) for group in (border, centre))
    own_costs, centre_costs = border_model.cost(border), border_model.cost(centre)
    # Only when the centre is mostly of such colours; otherwise the object stands out well enough.
    shared = (centre_costs <= _quantiles(own_costs, 100)[99]) & (
        centre_costs > centre_model.cost(centre) + _ALIKE
    )
    if shared.mean() < _MOSTLY:
        return border
    central = own_costs - centre_model.cost(border)
    return border[:, central <= max(_ALIKE, _quantiles(central, 2)[1])]


def _central(from_centre: Array) -> Mask:
    return np.asarray(from_centre <= _quantiles(from_centre, 4)[1])


def _quantiles(values: Array, parts: int) -> Array:
    sample = np.sort(values[:: 1 + len(values) // 1000])
    return np.asarray(sample[np.arange(parts + 1) * (len(sample) - 1) // parts])


def _ranks(values: Array) -> Array:
    """Return roughly what fraction of the values is below each one. Equal values share the middle rank."""
    knots, knot = np.unique(_quantiles(values, 16), return_inverse=True)
    return np.interp(values, knots, np.bincount(knot, np.linspace(0, 1, 17)) / np.bincount(knot))
