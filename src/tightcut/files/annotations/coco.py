"""COCO JSON: a data set, or a detector's list of results."""

import json
import math
import reprlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tightcut._arrays import Shape
from tightcut.files.annotations.model import Dataset, Fields, Id, Image, Object
from tightcut.files.annotations.polygons import Polygons, trace
from tightcut.files.annotations.rle import Rle
from tightcut.files.annotations.values import coordinates, entries, noting, stated_shape
from tightcut.files.errors import naming

# pycocotools takes a side through a pixel's centre to be past it. Readers that round the corners and fill
# inclusively would gain a whole row and column from sides on the pixels' far edges.
_NEAR, _FAR = 0.0, 0.5


def read(dataset: Dataset, content: Any, catalog: Any = None) -> None:
    """Add a file's content. A `catalog` is another file's, with the images and categories that this lacks."""
    if isinstance(content, list):
        content = {"annotations": content}
    if not isinstance(content, dict) or "annotations" not in content:
        raise ValueError(
            "it is neither COCO, with 'annotations' or a list of detections, nor LabelMe, with 'shapes'"
        )
    if catalog is not None:
        if not isinstance(catalog, dict) or "images" not in catalog:
            raise ValueError("its catalog is not a COCO file with 'images'")
        content = catalog | content
    listed = "images" in content
    images: dict[str, Image] = {}
    for fields in entries(content.pop("images", []), "images"):
        image = _image(fields)
        if images.setdefault(str(image.id), image) is not image:
            raise ValueError(f"two images have the id {image.id}")
    for fields in entries(content.pop("categories", []), "categories"):
        key = _id(fields.pop("id", None), "a category's id")
        if dataset.categories.setdefault(key, fields) != fields:
            raise ValueError(f"two categories have the id {key}")

    categories = {str(key): key for key in dataset.categories}
    strays = []
    for position, fields in enumerate(entries(content.pop("annotations"), "annotations")):
        place = f"annotation {fields.get('id', position + 1)}"
        key = _id(fields.get("image_id", fields.get("file_name")), f"the image_id of {place}")
        if str(key) not in images and not listed:
            images[str(key)] = Image(str(fields.get("file_name", key)), id=fields.get("image_id"))
        if str(key) in images:
            each = _object(dataset, images[str(key)], fields, place)
            each.position, each.category = position, categories.get(str(each.category), each.category)
        else:
            dataset.problems.append(f"{place}: no image has the id {key}")
            strays.append(fields)
    dataset.images += images.values()
    dataset.fields = content | ({"annotations_without_image": strays} if strays else {})


def encode(dataset: Dataset, polygons: bool = False) -> Iterator[str]:
    """Yield a file's text in pieces. Masks that came from a COCO file keep their form."""
    objects = sorted(
        dataset.objects(), key=lambda pair: math.inf if pair[1].position is None else pair[1].position
    )
    yield "{"
    for name, value in {"info": {}, **dataset.fields}.items():
        yield f"{json.dumps(name)}:{json.dumps(value)},\n"
    yield from _list(
        "categories", ({"id": key} | fields for key, fields in dataset.categories.items()), ",\n"
    )
    yield from _list("images", map(_image_fields, dataset.images), ",\n")
    yield from _list("annotations", (_object_fields(image, each, polygons) for image, each in objects), "}\n")


def _id(value: Any, name: str) -> Id:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if not isinstance(value, int | str):
        raise ValueError(f"{name} must be a whole number or text, not {reprlib.repr(value)}")
    return value


def _image(fields: Fields) -> Image:
    key = _id(fields.pop("id", None), "an image's id")
    # LVIS gives only an address.
    name = fields.pop("file_name", None) or fields.get("coco_url") or key
    with naming(f"image {key}"):
        shape = stated_shape(fields.pop("width", 0), fields.pop("height", 0), fields.pop("slices", 0))
    return Image(str(name), id=key, shape=shape, fields=fields)


def _object(dataset: Dataset, image: Image, fields: Fields, place: str) -> Object:
    each = Object(fields=fields, crowd=fields.pop("iscrowd", 0) not in (0, "0", "false", "", None))
    fields.pop("image_id", None)
    key, category = fields.pop("id", None), fields.pop("category_id", None)
    each.id = None if key is None else _id(key, "an annotation's id")
    each.category = None if category is None else _id(category, f"the category_id of {place}")
    if isinstance(score := fields.get("mask_score"), int | float) and abs(score) < 1e9:  # not NaN
        each.score = fields.pop("mask_score")
    with noting(dataset, f"{image.name}: the segmentation of {place}"):
        each.mask = _mask(fields.get("segmentation"), image.shape)
    if isinstance(each.mask, Rle):
        image.shape = each.mask.shape
    if "bbox" in fields or not (each.mask or each.crowd):
        with noting(dataset, f"{image.name}: {place}"):
            each.box = _box(fields.get("bbox"))
    image.objects.append(each)
    return each


def _box(bbox: Any) -> tuple[float, ...]:
    if not isinstance(bbox, list) or len(bbox) not in (4, 6):
        raise ValueError(f"bbox must be [x, y, width, height], not {reprlib.repr(bbox)}")
    numbers, half = coordinates(bbox), len(bbox) // 2
    return (*numbers[:half], *map(sum, zip(numbers[:half], numbers[half:], strict=True)))


def _mask(value: Any, shape: Shape | None) -> Rle | Polygons | None:
    if not value:
        return None
    if isinstance(value, list):
        parts = [
            coordinates(part) for part in (value if all(isinstance(x, list) for x in value) else [value])
        ]
        if any(len(part) % 2 for part in parts):
            raise ValueError("a polygon has an odd number of coordinates")
        if shape and len(shape) == 3:
            raise ValueError("a scan's mask must be run lengths, not polygons")
        return Polygons(parts) if any(parts) else None
    if not isinstance(value, dict) or not isinstance(value.get("size"), list) or "counts" not in value:
        raise ValueError("it is neither polygons nor run lengths with 'size' and 'counts'")
    mask = Rle(tuple(map(int, coordinates(value["size"]))), value["counts"])
    own = stated_shape(*mask.shape[::-1]) if len(mask.shape) in (2, 3) else None
    if mask.shape != (shape or own) or not mask.fits():
        raise ValueError("its run lengths do not fit the image's size")
    return mask


def _list(name: str, items: Iterable[Fields], end: str) -> Iterator[str]:
    yield f'"{name}":['
    for number, item in enumerate(items):
        yield "," * (number > 0) + "\n" + json.dumps(item, separators=(",", ":"))
    yield "\n]" + end


def _image_fields(image: Image) -> Fields:
    sizes = zip(("width", "height", "slices"), (image.shape or (0, 0))[::-1], strict=False)
    ours = {"id": image.id, "file_name": image.name, **dict(sizes)}
    return ours | image.fields | ours


def _object_fields(image: Image, each: Object, polygons: bool) -> Fields:
    ours: Fields = {
        "id": each.id,
        "image_id": image.id,
        "category_id": each.category,
        "iscrowd": int(each.crowd),
    }
    # What has not changed is repeated as the file had it.
    if each.box and not _gives(each.box, _box, each.fields.get("bbox")):
        start, stop = each.box[: len(each.box) // 2], each.box[len(each.box) // 2 :]
        box = [*start, *(round(high - low, 6) for low, high in zip(start, stop, strict=True))]
        ours["relative_bbox" if image.relative else "bbox"] = box
    kept = _gives(each.mask, lambda value: _mask(value, image.shape), each.fields.get("segmentation"))
    if not kept and (mask := image.rle(each)):
        ours["area"] = mask.area
        ours["segmentation"] = (
            [outline.ravel().tolist() for outline in trace(mask, _NEAR, _FAR)]
            if polygons and not each.crowd
            else {"size": mask.shape, "counts": mask.counts}
        )
    if each.score is not None:
        ours["mask_score"] = each.score
    return ours | each.fields | ours


def _gives(wanted: object, parse: Callable[[Any], object], value: Any) -> bool:
    try:
        return value is not None and parse(value) == wanted
    except ValueError:
        return False
