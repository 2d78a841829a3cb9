"""Random drawings: plain, noisy and faint shapes, which no photograph set has."""

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw
from scipy import ndimage

from tightcut._arrays import Array, Mask, Shape, bounding_box, dilate, extents


def drawing(rng: Generator) -> tuple[Array, Array]:
    """Return an RGB picture of a shape, and its truth from 0 to 255."""
    side = rng.choice([rng.uniform(8, 40), rng.uniform(40, 150), 150])
    inner = tuple(max(3, round(side * scale)) for scale in np.exp(rng.normal(0, 0.25, 2)))
    room = side * rng.choice([0.3, 0.3, 0.8])
    truth = np.pad(_shape(rng, inner), rng.integers(1, room + 2, (2, 2)) * (rng.random((2, 2)) < 0.85))
    contrast = rng.choice([1, 1, rng.uniform(0.02, 0.5)])
    picture, own = paint(rng, truth.shape), paint(rng, truth.shape)
    gap = np.linalg.norm(own[truth].mean(axis=0) - picture.mean(axis=(0, 1))) * contrast / np.sqrt(3)
    for _ in range(rng.choice([0, 0, 0, 1, 1, 3, 6])):
        other = _neighbour(rng, truth)
        if rng.random() < 0.65:  # one of the same kind, which does not touch it
            other &= ~dilate(truth, rng.integers(1, 3 + side // 15))
            picture[other] = own[other]
        else:
            picture[other] = rng.uniform(0, 255, 3)
    picture[truth] = own[truth]
    if rng.random() < 0.4:
        picture = ndimage.gaussian_filter(picture, (*[rng.uniform(0.3, 1.5)] * 2, 0))
    noise = rng.choice([0, rng.uniform(0, 0.1), rng.uniform(0, 0.5), rng.uniform(0, 1)]) * gap
    picture = picture * contrast + rng.normal(0, noise, (*truth.shape, rng.choice([1, 3])))
    picture = (picture + 128 * (1 - contrast)).round().clip(0, 255).astype(np.uint8)
    return picture, truth * np.uint8(255)


def _neighbour(rng: Generator, truth: Mask) -> Mask:
    """Return another shape, just past one side of the object's box or reaching a little into it."""
    box = bounding_box(truth)
    sides = np.maximum(np.multiply(extents(box), rng.uniform(0.3, 1.2, 2)), 2).astype(int)
    corner = np.array(
        [rng.integers(side.start - n // 2, side.stop - n // 2) for side, n in zip(box, sides, strict=True)]
    )
    axis = rng.integers(2)
    away = round(rng.uniform(-0.12, 0.12) * sides[axis])
    corner[axis] = box[axis].stop + away if rng.random() < 0.5 else box[axis].start - away - sides[axis]
    canvas = Image.new("1", truth.shape[::-1])
    canvas.paste(Image.fromarray(_shape(rng, tuple(sides))), tuple(corner[::-1].tolist()))
    return np.array(canvas, bool)


def _shape(rng: Generator, shape: Shape) -> Mask:
    """Return a mask that about fills `shape`."""
    down, across = np.meshgrid(*((np.arange(n) + 0.5) * 2 / n - 1 for n in shape), indexing="ij")
    reach = np.maximum(abs(down), abs(across)) if rng.random() < 0.4 else np.hypot(down, across)
    match rng.integers(10):
        case 0 | 1 | 8 | 9:
            mask = reach < 1
        case 2:
            mask = (reach < 1) & (reach > rng.uniform(0.3, 0.97))
        case 3:
            mask = (abs(down - rng.uniform(-1, 1)) < rng.uniform(0.05, 0.6)) | (
                abs(across - rng.uniform(-1, 1)) < rng.uniform(0.05, 0.6)
            )
        case 4 | 5:
            mask = _waves(rng, shape, rng.integers(3, 9)) * rng.uniform(0.1, 0.8) + 0.7 > reach**2
        case kind:
            canvas = Image.fromarray(reach < rng.uniform(0, 0.7) * (kind == 6))
            points = [tuple(point) for point in rng.random((rng.integers(3, 9), 2)) * shape[::-1]]
            if kind == 6:
                for point in points:
                    width = 1 + int(rng.random() ** 2 * min(shape) / 6)
                    ImageDraw.Draw(canvas).line([(shape[1] / 2, shape[0] / 2), point], 1, width)
            else:
                ImageDraw.Draw(canvas).polygon(points, 1)
            mask = np.array(canvas, bool)
    if rng.random() < 0.12:  # in two pieces
        mask &= (
            abs((down if rng.random() < 0.5 else across) - rng.normal(0, 0.2))
            > 0.01 + 0.3 * rng.random() ** 2
        )
    return mask if mask.any() else reach < 1


def paint(rng: Generator, shape: Shape) -> Array:
    """Return one colour, perhaps with a shade over it and patches of others."""
    colors = np.zeros((*shape, 3)) + (rng.uniform(0, 255, 3) if rng.random() < 0.8 else rng.choice([0, 255]))
    for _ in range(rng.choice([0, 0, 0, 1, 2])):
        colors[_waves(rng, shape, rng.choice([2, 3, 12, 30])) > rng.uniform(0, 1)] = rng.uniform(0, 255, 3)
    return (colors + _waves(rng, shape, 2)[..., None] * rng.choice([0, 0, 15])).clip(0, 255)


def _waves(rng: Generator, shape: Shape, count: int) -> Array:
    noise = Image.fromarray(rng.standard_normal((count, count), np.float32))
    return np.asarray(noise.resize(shape[::-1], Image.Resampling.BICUBIC))
