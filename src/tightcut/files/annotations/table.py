"""CSV: a row for each box, in a photograph or a scan, as people and spreadsheets save it."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from tightcut.files.annotations.model import Dataset, Image, Object
from tightcut.files.annotations.values import coordinates, noting, stated_shape
from tightcut.files.errors import naming

_TITLE_ROWS = 50
# Headers are compared in lower case, without spaces and punctuation. The first that is present counts.
_IMAGE = [
    *("image", "imagepath", "filepath", "path", "filename", "file", "imagename", "imagefile", "img"),
    *("scan", "volume", "imageid", "id"),
]
_CLASS = ["class", "classname", "label", "labelname", "category", "categoryname", "name"]
_CLASS_ID = ["categoryid", "classid"]
_BOXES = [
    ("corners", "i0 j0 k0 i1 j1 k1"),
    ("corners", "x0 y0 z0 x1 y1 z1"),
    ("corners", "x1 y1 z1 x2 y2 z2"),
    ("corners", "xmin ymin zmin xmax ymax zmax"),
    ("size", "x y z width height depth"),
    ("corners", "x0 y0 x1 y1"),
    ("corners", "x1 y1 x2 y2"),
    ("corners", "xmin ymin xmax ymax"),
    ("corners", "left top right bottom"),
    ("size", "bboxx bboxy bboxwidth bboxheight"),
    *(
        ("size", f"{at} {size}")
        for at in ("x y", "left top", "xmin ymin")
        for size in ("width height", "w h")
    ),
    *(("centre", f"{at} {size}") for at in ("cx cy", "xcenter ycenter") for size in ("width height", "w h")),
]
_GROUPED = re.compile(
    r"[-+]?[1-9]\d{0,2}([.,])\d{3}"
)  # 1,234 is a thousand and more to some, and one to others

_Row = tuple[int, list[str]]


@dataclass
class _Header:
    titles: list[str]
    columns: dict[str, int]  # those not yet given a meaning
    form: str
    box: list[int]

    def take(self, *names: str) -> int | None:
        return next((self.columns.pop(name) for name in names if name in self.columns), None)


def read(dataset: Dataset, text: str) -> None:
    delimiter, header, rows = _table(text)
    name, label, class_id = header.take(*_IMAGE), header.take(*_CLASS), header.take(*_CLASS_ID)
    if name is None:
        raise ValueError("it needs a column named image, with each image's file")
    key, crowd, score = header.take("id"), header.take("iscrowd", "isgroupof"), header.take("score")
    sizes = [header.take("imagewidth", "width"), header.take("imageheight", "height")]
    known = {name, label, class_id, key, crowd, score, *header.box, *sizes}
    others = [(place, title) for place, title in enumerate(header.titles) if place not in known]
    marks = _decimal_marks(delimiter, [cell for _, row in rows for cell in _cells(row, *header.box)])

    images: dict[str, Image] = {}
    classes: dict[Object, list[str]] = {}
    ids: dict[Object, str] = {}
    for line, row in rows:
        with naming(f"line {line}"):
            numbers = [_plain(cell, marks) for cell in _cells(row, *header.box, *sizes)]
        with noting(dataset, f"{dataset.sources[0]}: line {line}"):
            if any(row[len(header.titles) :]):
                raise ValueError("it has more cells than the header; is a comma in a cell not in quotes?")
            file, flag, confidence = _cells(row, name, crowd, score)
            if not file:
                raise ValueError("it names no image")
            image = images.setdefault(file.replace("\\", "/"), Image(file))
            image.shape = image.shape or stated_shape(*numbers[-2:])
            if not any(numbers[:-2]) and not any(_cells(row, label, class_id)):  # an image with nothing in it
                continue
            each = Object(crowd=flag.lower() in ("1", "1.0", "true", "yes"))
            each.fields = {
                title or f"column {at + 1}": row[at] for at, title in others if any(row[at : at + 1])
            }
            if confidence:
                each.fields["score"] = confidence
                with suppress(ValueError):
                    each.fields["score"] = coordinates([confidence])[0]
            image.objects.append(each)
            classes[each], ids[each] = _cells(row, label, class_id), _cells(row, key)[0]
            each.box = _box(header.form, coordinates(numbers[:-2]))
    dataset.images += images.values()
    _set_classes(dataset, classes)
    _set_ids(ids)
    # Boxes that all lie within the first pixel are fractions of the image's size, as in Open Images.
    corners = [number for each in ids for number in each.box or ()]
    if len(header.box) == 4 and any(number % 1 for number in corners) and max(corners) < 1.5:
        for image in dataset.images:
            image.relative = True
            if image.shape:
                image.set_shape(image.shape)


def _table(text: str) -> tuple[str, _Header, list[_Row]]:
    """The delimiter is the one with which an early row is a header."""
    for delimiter in ",;\t|":
        rows = _rows(text, delimiter)
        for _, titles in itertools.islice(rows, _TITLE_ROWS):
            if header := _header(titles):
                return delimiter, header, [(line, row) for line, row in rows if row != titles]
    raise ValueError("it has no header that names a box's columns, such as image,x0,y0,x1,y1")


def _rows(text: str, delimiter: str) -> Iterator[_Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num}: {error}") from None


def _header(titles: list[str]) -> _Header | None:
    keys = [re.sub(r"[\W_]", "", title.lower()) for title in titles]
    columns = {key: place for place, key in enumerate(keys)}
    for form, names in _BOXES:
        if columns.keys() >= set(names.split()):
            if twice := [titles[place] for place, key in enumerate(keys) if key and columns[key] != place]:
                raise ValueError(f"two columns are named {twice[0]}")
            return _Header(titles, columns, form, [columns.pop(name) for name in names.split()])
    return None


def _cells(row: list[str], *places: int | None) -> list[str]:
    return [row[place] if place is not None and place < len(row) else "" for place in places]


def _decimal_marks(delimiter: str, cells: list[str]) -> set[str]:
    """Return the marks that the file clearly uses for decimals."""
    clear = (re.search(r"([.,])\d+$", cell) for cell in cells if not _GROUPED.fullmatch(cell))
    return {found[1] for found in clear if found} or ({"."} if delimiter in ",\t|" else set())


def _plain(cell: str, marks: set[str]) -> str:
    """Return a number without its marks between thousands."""
    if (found := _GROUPED.fullmatch(cell)) and marks != {found[1]}:
        whole, decimal = cell.replace(found[1], ""), cell.replace(",", ".")
        raise ValueError(f"{cell} is ambiguous; write {whole} or {decimal}0")
    if found := re.fullmatch(r"[-+]?\d{1,3}([.,' \xa0\u202f])\d{3}((?!\1)[.,]\d+)?", cell):
        return cell.replace(found[1], "") if found[2] or found[1] not in ".," else cell
    return cell


def _box(form: str, numbers: list[float]) -> tuple[float, ...]:
    if form == "corners":
        return tuple(numbers)
    places, sizes = numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :]
    if form == "centre":
        places = [place - size / 2 for place, size in zip(places, sizes, strict=True)]
    return (*places, *map(sum, zip(places, sizes, strict=True)))


def _set_classes(dataset: Dataset, classes: dict[Object, list[str]]) -> None:
    """Keep the file's class numbers if every row has one."""
    numbered = all((number or name).isdecimal() for name, number in classes.values())
    for each, (name, number) in classes.items():
        each.category = int(number or name) if numbered else name or number
        if numbered:
            dataset.categories.setdefault(each.category, {"name": name or number})
        elif name and number:
            each.fields["source_category_id"] = number
    if not numbered:
        dataset.number_classes()


def _set_ids(ids: dict[Object, str]) -> None:
    """COCO's readers need distinct whole numbers; other ids are kept beside them."""
    usable = len({int(text) for text in ids.values() if text.isdecimal()}) == len(ids)
    for each, text in ids.items():
        if usable:
            each.id = int(text)
        elif text:
            each.fields["source_id"] = text
