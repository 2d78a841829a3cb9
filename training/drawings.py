"""Random drawings: plain, noisy and faint shapes, which no photograph set has."""

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw
from scipy import ndimage

from tightcut._arrays import Array, Mask, Shape


def drawing(rng: Generator) -> tuple[Array, Array]:
    """Return an RGB picture of a shape, and its truth from 0 to 255."""
    side = rng.choice([rng.uniform(8, 40), rng.uniform(40, 150), 150])
    inner = tuple(max(3, round(side * scale)) for scale in np.exp(rng.normal(0, 0.25, 2)))
    truth = np.pad(_shape(rng, inner), rng.integers(0, side * 0.4, (2, 2)) * (rng.random((2, 2)) < 0.9))
    contrast = rng.choice([1, 1, rng.uniform(0.02, 0.5)])
    picture = _paint(rng, truth.shape)
    for _ in range(rng.choice([0, 0, 1, 4])):  # clutter, mostly near the picture's edge
        small = _shape(rng, tuple(max(2, int(n * rng.uniform(0.1, 0.5))) for n in truth.shape))
        rooms = np.subtract(truth.shape, small.shape)
        before = np.where(np.arange(2) == rng.integers(2), rooms * rng.integers(2), rng.integers(rooms + 1))
        picture[np.pad(small, np.array([before, rooms - before]).T)] = rng.uniform(0, 255, 3)
    own = _paint(rng, truth.shape)
    gap = np.linalg.norm(own[truth].mean(axis=0) - picture.mean(axis=(0, 1))) * contrast / np.sqrt(3)
    picture[truth] = own[truth]
    if rng.random() < 0.4:
        picture = ndimage.gaussian_filter(picture, (*[rng.uniform(0.3, 1.5)] * 2, 0))
    noise = rng.choice([0, rng.uniform(0, 0.1), rng.uniform(0, 0.5), rng.uniform(0, 1)]) * gap
    picture = picture * contrast + rng.normal(0, noise, (*truth.shape, rng.choice([1, 3])))
    picture = (picture + 128 * (1 - contrast)).round().clip(0, 255).astype(np.uint8)
    return picture, truth * np.uint8(255)


def _shape(rng: Generator, shape: Shape) -> Mask:
    """Return a mask that about fills `shape`."""
    down, across = np.meshgrid(*((np.arange(n) + 0.5) * 2 / n - 1 for n in shape), indexing="ij")
    reach = np.maximum(abs(down), abs(across)) if rng.random() < 0.3 else np.hypot(down, across)
    match rng.integers(8):
        case 0 | 1:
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
        mask &= abs((down if rng.random() < 0.5 else across) - rng.normal(0, 0.2)) > rng.uniform(0.01, 0.3)
    return mask if mask.any() else reach < 1


def _paint(rng: Generator, shape: Shape) -> Array:
    """Return one colour, perhaps with a shade over it and patches of others."""
    paint = np.zeros((*shape, 3)) + rng.uniform(0, 255, 3)
    for _ in range(rng.choice([0, 0, 0, 1, 2])):
        paint[_waves(rng, shape, rng.choice([2, 3, 12, 30])) > rng.uniform(0, 1)] = rng.uniform(0, 255, 3)
    return paint + _waves(rng, shape, 2)[..., None] * rng.choice([0, 0, 15])


def _waves(rng: Generator, shape: Shape, count: int) -> Array:
    noise = Image.fromarray(rng.standard_normal((count, count), np.float32))
    return np.asarray(noise.resize(shape[::-1], Image.Resampling.BICUBIC))
