"""Scans in any format. A format's library is imported only when a file needs it."""

from importlib import import_module
from pathlib import Path
from types import ModuleType

from tightcut._arrays import Array
from tightcut.files.errors import needing
from tightcut.files.geometry import Geometry
from tightcut.files.output import split_name
from tightcut.files.stacks import is_stack
from tightcut.files.volume import Scan, ScanError

_FORMATS = {
    **dict.fromkeys([".nii.gz", ".nii"], "nifti"),
    **dict.fromkeys([".nrrd", ".nhdr"], "nrrd"),
    **dict.fromkeys([".tif", ".tiff", ".ome.tif", ".ome.tiff"], "tiff"),
}
SCAN_SUFFIXES = tuple(_FORMATS)


def is_scan(path: Path) -> bool:
    """Tell a scan from a photograph, without any scan library."""
    kind = _format(path)
    return is_stack(path) if kind == "tiff" else kind is not None


def read_scan(path: Path) -> Scan:
    """Read a NIfTI or NRRD file, a TIFF stack, or a folder that holds a DICOM series."""
    kind = _format(path)
    if kind is None or (kind == "dicom" and not path.is_dir()):
        raise OSError(f"cannot read scan {path}: give a DICOM series' folder, or NIfTI, NRRD or TIFF")
    reader = _module(kind)
    try:
        scan: Scan = reader.read(path)
    except MemoryError:
        raise
    except Exception as error:  # the libraries have no one error for a damaged file
        raise OSError(f"cannot read scan {path}: {_cause(error, path)}") from error
    return scan


def usual_suffix(geometry: Geometry, path: Path) -> str:
    """Return the suffix for a mask of the scan at `path`."""
    if path.is_dir():
        return ".nrrd" if geometry.sheared else ".nii.gz"  # ITK's viewers refuse a sheared NIfTI file
    return split_name(path)[1].replace(".nhdr", ".nrrd")


def check_writable(geometry: Geometry, path: Path) -> None:
    """Refuse, before any work is done, a format that would lose the geometry or has no library."""
    _writer(geometry, path)


def encode_scan(values: Array, geometry: Geometry, path: Path) -> dict[Path, bytes]:
    """Return the files, by path, that hold 8-bit `values[k, j, i]` in the format that `path` names."""
    contents: dict[Path, bytes] = _writer(geometry, path).encode(values, geometry, path)
    return contents


def _format(path: Path) -> str | None:
    suffix = split_name(path)[1]
    return "dicom" if path.is_dir() or suffix == ".dcm" else _FORMATS.get(suffix)


def _writer(geometry: Geometry, path: Path) -> ModuleType:
    kind = _FORMATS.get(split_name(path)[1])
    if kind is None:
        raise ValueError(f"cannot write {path}: it must end in one of {', '.join(SCAN_SUFFIXES)}")
    if kind == "tiff" and geometry.frame:
        raise ValueError(f"cannot write {path}: TIFF cannot hold the scan's position; use .nii.gz or .nrrd")
    return _module(kind)


def _module(kind: str) -> ModuleType:
    with needing("scans", "scans"):
        return import_module(f"tightcut.files.{kind}")


def _cause(error: Exception, path: Path) -> str:
    if isinstance(error, ScanError):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        return f"{error.strerror}" + ("" if Path(error.filename).name == path.name else f": {error.filename}")
    return f"it is damaged or cut off ({str(error) or type(error).__name__})"
