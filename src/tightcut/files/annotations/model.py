"""What every reader returns and every writer takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tightcut._arrays import Shape
from tightcut.files.annotations.polygons import Polygons
from tightcut.files.annotations.rle import Rle

Id = int | str
Fields = dict[str, Any]


@dataclass(slots=True, eq=False)
class Object:
    """A thing in an image.

    Attributes
    ----------
    box : tuple or None
        Half-open `x0, y0, x1, y1`, or a scan's own `i0, j0, k0, i1, j1, k1`. None if the file's is unusable.
    category : int, str or None
        A key of `Dataset.categories`.
    score : float or None
        The mask's quality, from 0 to 1. A detector's confidence is `fields["score"]`.
    position : int or None
        Its place in a COCO file's list.
    fields : dict
        All else that the file says of it.
    """

    box: tuple[float, ...] | None = None
    category: Id | None = None
    id: Id | None = None
    mask: Rle | Polygons | None = None
    score: float | None = None
    crowd: bool = False
    position: int | None = None
    fields: Fields = field(default_factory=dict)


@dataclass(slots=True, eq=False)
class Image:
    """A photograph or a scan, and the objects in it.

    Attributes
    ----------
    name : str
        Its path from `Dataset.root`, with forward slashes.
    shape : tuple or None
        In array order, if it is known.
    relative : bool
        Whether boxes and polygons are still fractions of a size that `set_shape` has yet to give.
    orientation : int
        The EXIF orientation that boxes and masks ignore; 1 if they are on the picture as viewers show it.
    embedded : path or None
        A LabelMe file that holds the picture itself.
    guesses : tuple of str
        The names to look for in turn, where the format gives more than one.
    """

    name: str
    objects: list[Object] = field(default_factory=list)
    id: Id | None = None
    shape: Shape | None = None
    relative: bool = False
    orientation: int = 1
    embedded: Path | None = None
    guesses: tuple[str, ...] = ()
    fields: Fields = field(default_factory=dict)

    def set_shape(self, shape: Shape) -> None:
        for each in self.objects if self.relative else ():
            each.box = each.box and tuple(scaled(each.box, shape))
            if isinstance(each.mask, Polygons):
                each.mask = Polygons([scaled(part, shape) for part in each.mask.parts], each.mask.inclusive)
        self.shape, self.relative = shape, False

    def rle(self, each: Object) -> Rle | None:
        """Return an object's pixels, if it has a mask and the image's shape is known."""
        if isinstance(each.mask, Polygons):
            return each.mask.fill(self.shape) if self.shape else None
        return each.mask


@dataclass(eq=False)
class Dataset:
    """Images and their objects.

    Attributes
    ----------
    root : path
        The folder of the images.
    categories : dict
        By id, each class's `name` and other fields.
    sources : list of paths
        The annotation files that were read.
    problems : list of str
        A line for each file, image or box that could not be used.
    """

    root: Path
    images: list[Image] = field(default_factory=list)
    categories: dict[Id, Fields] = field(default_factory=dict)
    fields: Fields = field(default_factory=dict)
    sources: list[Path] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def objects(self) -> Iterator[tuple[Image, Object]]:
        return ((image, each) for image in self.images for each in image.objects)

    def inputs(self) -> Iterator[Path]:
        """Yield all that no output may replace."""
        yield from self.sources
        yield from (self.root / image.name for image in self.images)

    def worst_first(self) -> list[tuple[Image, Object]]:
        """Return the objects whose masks have a score, from the lowest up."""
        scored = (pair for pair in self.objects() if pair[1].score is not None and pair[1].mask)
        return sorted(scored, key=lambda pair: pair[1].score or 0)

    def class_name(self, category: Id | None) -> str:
        if category is None:
            return ""
        name = self.categories.get(category, {}).get("name")
        return str(category if name in (None, "") else name)

    def class_numbers(self) -> dict[Id | None, int]:
        """Return each category's place, from 0, in the order of the ids."""
        ids = sorted(self.categories, key=lambda key: (isinstance(key, str), key))
        return {key: number for number, key in enumerate(ids)}

    def number_classes(self) -> None:
        """Replace the objects' class names with ids, from 1 in alphabetical order."""
        names = sorted({str(each.category or "object") for _, each in self.objects()})
        ids = {name: number for number, name in enumerate(names, 1)}
        self.categories = {number: {"name": name} for name, number in ids.items()}
        for _, each in self.objects():
            each.category = ids[str(each.category or "object")]

    def complete(self) -> None:
        """Give an id and a category to all that lacks one."""
        objects = [each for _, each in self.objects()]
        _number(self.images)
        _number(sorted(objects, key=lambda each: each.position or 0))
        used = [*self.categories, *(each.category for each in objects)]
        spare = 1 + max((key for key in used if isinstance(key, int)), default=0)
        for each in objects:
            name = "object" if each.category is None else str(each.category)
            each.category = spare if each.category is None else each.category
            self.categories.setdefault(each.category, {"name": name})


def scaled(numbers: Sequence[float], shape: Shape) -> list[float]:
    """Return fractions `x, y, x, y, ...` in pixels."""
    return [round(number * shape[-1 - place % 2], 3) for place, number in enumerate(numbers)]


def bounds(numbers: Sequence[float]) -> tuple[float, ...]:
    """Return the box around points `x, y, x, y, ...`."""
    return min(numbers[::2]), min(numbers[1::2]), max(numbers[::2]), max(numbers[1::2])


def _number(items: Sequence[Image | Object]) -> None:
    last = max((item.id for item in items if isinstance(item.id, int)), default=0)
    for number, item in enumerate((item for item in items if item.id is None), last + 1):
        item.id = number
