"""The network's examples: cues, and the true share of the object in each bin."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.data import SETS, Photo, photos
from tightcut._arrays import Array, Box, extents
from tightcut.segmentation.inputs import Picture
from tightcut.segmentation.scene import Scene
from tightcut.segmentation.sketch.cues import INNER, cues_of
from training.drawings import drawing
from training.scenes import random_box, shrunk, varied

FOLDS = 3
_DRAWINGS, _CROPPED = 0.12, 0.05  # the parts of the examples that are drawn, and whose box fills the image


def folds(data: Path) -> list[list[tuple[str, Photo]]]:
    """Deal out the photographs of each set, with its name. The frames of one video stay together."""
    dealt: list[list[tuple[str, Photo]]] = [[] for _ in range(FOLDS)]
    for name in SETS:
        for index, photo in enumerate(photos(data / name)):
            dealt[(index // 3 if name == "davis" else index) % FOLDS].append((name, photo))
    return dealt


def examples(sample: Iterable[Photo], count: int, seed: int) -> list[Array]:
    """Return stacks of planes, groups and targets that show nothing but these photographs, and drawings."""
    rng, pairs, made = np.random.default_rng(seed), [shrunk(photo) for photo in sample], []
    while len(made) < count:
        picture, truth = drawing(rng) if rng.random() < _DRAWINGS else varied(rng, pairs)
        if box := random_box(rng, truth):
            if rng.random() < _CROPPED:
                picture, truth, box = picture[box], truth[box], tuple(slice(0, n) for n in extents(box))
            made.append(example(picture, truth, box))
    return [np.stack(part) for part in zip(*made, strict=True)]


def example(picture: Array, truth: Array, box: Box) -> tuple[Array, Array, Array]:
    cues = cues_of(Scene(Picture.of(picture, -1, None, None), box))
    target = Image.fromarray(truth[box] / np.float32(255)).resize((INNER, INNER), Image.Resampling.BOX)
    return cues.planes.astype(np.float16), cues.groups.astype(np.uint8), np.asarray(target, np.float16)
