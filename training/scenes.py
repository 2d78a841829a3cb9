"""Many different scenes from a few photographs: warped, recoloured, cut up, and boxed in many ways."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from PIL import Image

from benchmarks.data import Photo
from tightcut._arrays import Array, Box, bounding_box, extents
from training.drawings import paint

Pair = tuple[Array, Array]  # RGB, and the object's share of each pixel from 0 to 255

_SIDE = 150  # of an object, which is enough for the coarse cells
_OBJECT = 100
_BILINEAR = Image.Resampling.BILINEAR


def shrunk(photo: Photo) -> Pair:
    scale = min(1, _SIDE / math.sqrt(math.prod(extents(bounding_box(photo.truth > 0)))))
    return _resized((photo.image, photo.truth), scale, scale, Image.Resampling.BOX)


def varied(rng: Generator, pairs: Sequence[Pair]) -> Pair:
    """Return one of the photographs, or a collage of them, changed at random."""
    pair = _warped(rng, _pick(rng, pairs))
    if rng.random() < 0.55:
        pair = _collage(rng, pair, pairs)
    elif rng.random() < 0.4:
        pair = _pasted(_recoloured(rng, pair[0]), pair[1], pair[0]), pair[1]
    for _ in range(rng.choice([0, 1, 2, 5], p=[0.65, 0.21, 0.08, 0.06])):
        pair = _cut_off(rng, pair)
    if rng.random() < 0.12:
        scale = rng.uniform(0.1, 0.8)
        pair = _resized(pair, scale, scale, Image.Resampling.BOX)
    turns = rng.integers(4) if rng.random() < 0.15 else 0
    picture, truth = (np.rot90(part, turns) for part in pair)
    return _recoloured(rng, picture) if rng.random() < 0.7 else picture, truth


def random_box(rng: Generator, truth: Array) -> Box | None:
    """Return a box as a data set, a detector, a careful or a careless person would draw it."""
    if np.count_nonzero(truth > _OBJECT) < 4:
        return None
    exact = bounding_box(truth > _OBJECT)
    low, high = [(0, 0), (-0.015, 0.02), (0.01, 0.06), (0.06, 0.2), (0.2, 0.5)][
        rng.choice(5, p=[0.3, 0.07, 0.48, 0.12, 0.03])
    ]
    gaps = (rng.uniform(low, high) * rng.uniform(0.6, 1.4, (2, 2)) * max(extents(exact))).round().astype(int)
    box = tuple(
        slice(max(side.start - before, 0), min(side.stop + after, length))
        for side, (before, after), length in zip(exact, gaps, truth.shape, strict=True)
    )
    return box if min(extents(box)) > 0 else exact


def _collage(rng: Generator, pair: Pair, pairs: Sequence[Pair]) -> Pair:
    """Put an object, or its outline filled with another picture, on another photograph's background."""
    picture, truth = pair
    source = _pick(rng, pairs)
    ground = paint(rng, truth.shape) if rng.random() < 0.1 else _window(rng, source, truth, on_object=False)
    if rng.random() < 0.4:
        picture = _window(rng, source if rng.random() < 0.15 else _pick(rng, pairs), truth, on_object=True)
    for is_part, chance in [(False, 0.3), (True, 0.25)]:
        if rng.random() < chance:
            other = (picture, truth) if rng.random() < 0.3 else _pick(rng, pairs)
            other, share = _beside(rng, _warped(rng, other), truth, 0.3 if is_part else 0.8)
            if is_part:
                picture, truth = _pasted(other, share, picture), np.maximum(truth, share)
            else:
                ground = _pasted(other, share, ground)
    # The same light falls on both, which makes real objects harder than pasted ones.
    shift = (ground.mean(axis=(0, 1)) - np.average(picture, (0, 1), truth + 1e-3)) * rng.uniform(0, 0.8)
    return _pasted((picture + shift).clip(0, 255), truth, ground), truth


def _window(rng: Generator, pair: Pair, truth: Array, on_object: bool) -> Array:
    """Return a part of a picture, shaped as `truth`, with much or little of its object under that one."""
    scale = max(np.divide(truth.shape, pair[1].shape).max() * rng.uniform(1.02, 1.7), 0.8)
    picture, own = _resized(pair, scale, scale)
    corners = rng.integers(np.subtract(own.shape, truth.shape) + 1, size=(6, 2))
    windows = [np.s_[y : y + truth.shape[0], x : x + truth.shape[1]] for y, x in corners]
    under = truth[::4, ::4] > _OBJECT
    return picture[(max if on_object else min)(windows, key=lambda part: own[part][::4, ::4][under].sum())]


def _beside(rng: Generator, pair: Pair, truth: Array, distance: float) -> Pair:
    """Return a pair in the shape of `truth`, its object `distance` times that one's size from it."""
    (own, own_size), (target, size) = (_centre_and_size(each) for each in (pair[1], truth))
    scale, angle = own_size / size / rng.uniform(0.4, 1), rng.uniform(0, 2 * np.pi)
    y, x = own - scale * (target + distance * size * np.array([np.sin(angle), np.cos(angle)]))
    return _transformed(pair, truth.shape, (scale, 0, x, 0, scale, y))


def _centre_and_size(truth: Array) -> tuple[Array, float]:
    box = bounding_box(truth >= truth.max())
    return np.array([(side.start + side.stop) / 2 for side in box]), math.sqrt(math.prod(extents(box)))


def _warped(rng: Generator, pair: Pair) -> Pair:
    if rng.random() < 0.5:
        pair = pair[0][:, ::-1], pair[1][:, ::-1]
    if rng.random() < 0.3:
        return pair
    pad, shape = 40, pair[1].shape
    padded = np.pad(pair[0], [(pad, pad), (pad, pad), (0, 0)], "reflect"), np.pad(pair[1], pad, "reflect")
    turn = rng.normal(0, 0.2)
    matrix = np.array([[1, -turn], [turn, 1]]) + rng.normal(0, 0.08, (2, 2))
    centre = np.array(shape[::-1]) / 2
    return _transformed(padded, shape, tuple(np.column_stack([matrix, centre + pad - matrix @ centre]).flat))


def _cut_off(rng: Generator, pair: Pair) -> Pair:
    """Crop a side of the picture, most often the bottom, near or through the object."""
    axis, window = rng.integers(2), [slice(None)] * 2
    side = bounding_box(pair[1] >= pair[1].max())[axis]
    depth = int((rng.random() ** 2 / 2 - 0.08) * (side.stop - side.start))
    at_end = rng.random() < (0.5 if axis else 0.85)
    window[axis] = slice(side.stop - depth) if at_end else slice(max(side.start + depth, 0), None)
    return pair[0][*window], pair[1][*window]


def _recoloured(rng: Generator, picture: Array) -> Array:
    matrix = np.eye(3) + rng.normal(0, 0.15, (3, 3))
    matrix = rng.permutation(matrix) if rng.random() < 0.25 else matrix
    matrix = np.ones((3, 3)) if rng.random() < 0.1 else matrix
    matrix = np.column_stack([matrix / matrix.sum(axis=1, keepdims=True), np.zeros(3)])
    curve = 255 * (np.arange(256) / 255) ** np.exp(rng.normal(0, 0.3))
    curve = curve[::-1] if rng.random() < 0.06 else curve
    return np.asarray(Image.fromarray(picture).convert("RGB", tuple(matrix.flat)).point(list(curve) * 3))


def _pasted(top: Array, share: Array, ground: Array) -> Array:
    layers = (Image.fromarray(part.astype(np.uint8)) for part in (top, ground, share))
    return np.asarray(Image.composite(*layers))


def _resized(pair: Pair, down: float, across: float, method: Image.Resampling = _BILINEAR) -> Pair:
    size = max(2, math.ceil(pair[1].shape[1] * across)), max(2, math.ceil(pair[1].shape[0] * down))
    return tuple(np.asarray(Image.fromarray(part).resize(size, method)) for part in pair)


def _transformed(pair: Pair, shape: tuple[int, ...], affine: tuple[float, ...]) -> Pair:
    moved = (
        Image.fromarray(part).transform(shape[::-1], Image.Transform.AFFINE, affine, _BILINEAR)
        for part in pair
    )
    return tuple(map(np.asarray, moved))


def _pick(rng: Generator, pairs: Sequence[Pair]) -> Pair:
    return pairs[rng.integers(len(pairs))]
