"""`GridGraph` on a GPU beside PyMaxflow and all of the machine's cores."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.data import Row, timed
from benchmarks.energies import LIVER_BOX, LIVER_CROP, Energy, blobs, faces, liver, seeds, snake
from benchmarks.solver import check_equal, peer_cut
from tightcut import GridGraph
from tightcut._arrays import Mask

_REPEATS = 5


def rows(data: Path) -> Iterator[Row]:
    """Each time is from arrays in the host's memory to a mask there. Ours are medians."""
    jobs = {
        "liver, 6 neighbours": partial(liver, data, LIVER_BOX, 1),
        "its crop, 26": partial(liver, data, LIVER_CROP, 3),
        "blobs, 512 x 512, 8": partial(blobs, (512, 512), 2),
        "blobs, 2048 x 2048, 4": partial(blobs, (2048, 2048), 1),
        "blobs, 160 x 160 x 160, 6": partial(blobs, (160, 160, 160), 1),
        "strong smoothing, 768 x 768, 4": partial(blobs, (768, 768), 1, smoothing=20),
        "flat with seeds, 80 x 80 x 80, 6": partial(seeds, (80, 80, 80), 1),
        "flat between faces, 512 x 512, 8": partial(faces, (512, 512), 2),
        "snake 1 wide, 1024 x 1024, 4": partial(snake, 1024, 1),
    }
    for job, make in jobs.items():
        energy = make()
        (_, _, peer_mask), theirs = timed(peer_cut, *energy)
        (mask, cpu), (gpu_mask, gpu) = (_median_time(energy, device) for device in ("cpu", "cuda"))
        np.testing.assert_array_equal(gpu_mask, mask)
        check_equal(GridGraph(*energy), mask, peer_mask)
        yield {
            "job": job,
            "GPU, ms": f"{1000 * gpu:.1f}",
            "all cores, ms": f"{1000 * cpu:.1f}",
            "PyMaxflow, ms": f"{1000 * theirs:.0f}",
            "ratio": f"{theirs / gpu:.1f}x",
        }


def _median_time(energy: Energy, device: str) -> tuple[Mask, float]:
    runs = [timed(lambda: GridGraph(*energy, device=device).solve()) for _ in range(_REPEATS + 1)]
    return runs[-1][0], median(seconds for _, seconds in runs[1:])  # the first loads the kernels
