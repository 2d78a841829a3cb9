"""The command's options. Heavy modules are imported inside the commands, so that `--help` is quick."""

import atexit
import gc
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from tightcut._defaults import MARGIN
from tightcut.command.stopping import stopping_promptly
from tightcut.files import quiet_readers
from tightcut.files.errors import USER_ERRORS, one_line

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)

_Tightness = Annotated[
    Literal["auto", "weak", "strong", "none"],
    typer.Option(
        case_sensitive=False,
        help="Make the mask reach the box: unless it is clearly loose; always; in one piece; or never.",
    ),
]
_Margin = Annotated[
    float, typer.Option(help="How near the box's sides the mask must come, as a share of the longest.")
]
_Model = Annotated[
    Literal["color", "sam2"],
    typer.Option(case_sensitive=False, help="Colours; or the SAM 2 network, a 150 MB download."),
]
_Weights = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="SAM 2's weights, instead of the model hub's.")
]


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"tightcut {version('tightcut')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Turn a box into an exact mask."""


@app.command()
def cut(
    image: Annotated[
        Path, typer.Argument(help="A photograph; a NIfTI, NRRD or TIFF scan; or a DICOM series' folder.")
    ],
    box: Annotated[
        str | None,
        typer.Option(
            metavar="X0,Y0,X1,Y1",
            help="The object's box, in pixels of the picture as viewers show it. "
            "In a scan, its own voxel indices: I0,J0,K0,I1,J1,K1.",
        ),
    ] = None,
    scribbles: Annotated[
        Path | None,
        typer.Option(help="Strokes, the size of the image: 0 unmarked, 1 object, 2 background."),
    ] = None,
    labels: Annotated[
        bool, typer.Option("--labels", help="The strokes hold classes 1..K; write each pixel's class.")
    ] = False,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The mask to write. Default: NAME_mask beside the image."),
    ] = None,
    overlay: Annotated[
        Path | None, typer.Option(help="Also write a picture of the result; of a scan, three slices.")
    ] = None,
    cutout: Annotated[
        Path | None, typer.Option(help="Also write the object alone, with soft edges: PNG, WebP or TIFF.")
    ] = None,
    model: _Model = "color",
    weights: _Weights = None,
    tightness: _Tightness = "auto",
    margin: _Margin = MARGIN,
    connectivity: Annotated[
        Literal["4", "8", "6", "18", "26"] | None,
        typer.Option(help="A pixel's neighbours: 4 or 8 in a picture; 6, 18 or 26 in a volume."),
    ] = None,
    spacing: Annotated[
        str | None,
        typer.Option(metavar="I,J,K", help="The voxel's size instead of the file's, such as 1.5,1.5,8mm."),
    ] = None,
) -> None:
    """Write the mask of the object in a box or under strokes: 255 in a picture, 1 in a scan, 0 elsewhere."""
    from tightcut.command.cut import Request, run_cut

    run_cut(
        Request(
            image=image,
            box=box,
            scribbles=scribbles,
            labels=labels,
            output=output,
            overlay=overlay,
            cutout=cutout,
            model=model,
            weights=weights,
            tightness=None if tightness == "none" else tightness,
            margin=margin,
            connectivity=int(connectivity) if connectivity else None,
            spacing=spacing,
        )
    )


@app.command()
def batch(
    annotations: Annotated[
        str, typer.Argument(help="A COCO or CSV file; or a folder of YOLO, Pascal VOC or LabelMe files.")
    ],
    output: Annotated[
        str, typer.Option("--output", "-o", help="A .json file for COCO; a folder for the other formats.")
    ],
    images: Annotated[
        str | None, typer.Option(metavar="FOLDER", help="The images. Default: where the format has them.")
    ] = None,
    format: Annotated[
        Literal["coco", "coco-polygons", "yolo", "png", "png-classes"] | None,
        typer.Option(
            case_sensitive=False,
            help="Default: coco, with run lengths, for a .json file; png, or label volumes, for a folder.",
        ),
    ] = None,
    input_format: Annotated[
        Literal["coco", "yolo", "voc", "labelme", "csv"] | None,
        typer.Option("--from", case_sensitive=False, help="The input's format, where it is not clear."),
    ] = None,
    catalog: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A COCO file with the images and classes of a list of detections."),
    ] = None,
    redo: Annotated[bool, typer.Option("--redo", help="Replace the masks that the input has.")] = False,
    ignore_exif: Annotated[
        bool, typer.Option("--ignore-exif", help="The boxes were drawn without the photographs' rotation.")
    ] = False,
    tightness: _Tightness = "auto",
    margin: _Margin = MARGIN,
    model: _Model = "color",
    weights: _Weights = None,
    report: Annotated[
        str | None, typer.Option(metavar="FILE", help="Also write an HTML page of the worst masks.")
    ] = None,
    report_size: Annotated[
        int | None, typer.Option(min=1, help="Masks on that page. Default: a twentieth, from 100 to 2,000.")
    ] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="Processes. Default: one for each core.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
    ] = None,
    journal: Annotated[
        str | None, typer.Option(metavar="FILE", help="Where results wait. Default: OUTPUT.journal.")
    ] = None,
) -> None:
    """Turn every box in a data set into a mask. Paths may be URLs. A stopped run carries on when repeated."""
    from tightcut.command.batch import run_batch

    status = run_batch(
        annotations,
        output,
        images=images,
        format=format,
        input_format=input_format,
        catalog=catalog,
        redo=redo,
        ignore_exif=ignore_exif,
        tightness=None if tightness == "none" else tightness,
        margin=margin,
        model=model,
        weights=weights,
        report=report,
        report_size=report_size,
        workers=workers,
        scheduler=scheduler,
        journal=journal,
    )
    raise typer.Exit(status)


@app.command()
def edit(
    path: Annotated[
        Path, typer.Argument(help="A photograph, a scan, a folder of them, or a batch's output.")
    ],
    images: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="The images, if the path holds annotations.")
    ] = None,
    work: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Where to save. Default: by the path.")
    ] = None,
    ignore_exif: Annotated[bool, typer.Option("--ignore-exif", help="Do not rotate photographs.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
) -> None:
    """Draw boxes and correct masks in the browser. Every step is saved."""
    from tightcut.editor.collection import Collection
    from tightcut.editor.server import serve

    serve(Collection(path, images, work, ignore_exif), port, browser)


@app.command()
def demo(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The picture to write. Default: tightcut-demo.png.")
    ] = None,
) -> None:
    """Cut a sample photograph, and write a picture of the box and the result."""
    from tightcut.command.demo import run_demo

    run_demo(output)


def main() -> None:
    """Run the command. Bad input ends in one line and a status other than 0."""
    # Numba's import makes objects by the hundred thousand, and sweeping them is a third of a short run.
    gc.set_threshold(5_000_000)
    atexit.register(gc.freeze)
    quiet_readers()
    message: object
    try:
        with stopping_promptly():
            sys.exit(app(sys.argv[1:] or ["--help"], prog_name="tightcut", standalone_mode=False))
    except typer.TyperException as error:
        message, status = getattr(error, "format_message", error.__str__)(), 2
    except USER_ERRORS as error:
        message, status = error, 1
    print("tightcut: error:", one_line(message), file=sys.stderr)
    sys.exit(status)
