"""`GridGraph` beside PyMaxflow on volumes, on many families of input and at many sizes; and its memory."""

import multiprocessing
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from benchmarks.data import Row, peak_bytes, timed
from benchmarks.energies import FAMILIES, LIVER_BOX, LIVER_CROP, Energy, blobs, liver
from benchmarks.solver import check_equal, cut, peer_cut, race

_PLOT = "solver-sizes.png"
_SIDES = (64, 128, 256, 512, 1024, 2048, 3072)


def volume_rows(data: Path) -> Iterator[Row]:
    """Times cover building the graph, cutting it and reading the mask. The edit is of 5 x 5 x 5 voxels."""
    for job, box, reach in [("liver, 6 neighbours", LIVER_BOX, 1), ("its crop, 26", LIVER_CROP, 3)]:
        energy = liver(data, box, reach)
        one, two, theirs = _times(energy, workers=(1, 2), repeats=2)
        race(*liver(data, np.s_[30:50, 200:260, 100:160], reach))  # loads the kernels of an edit
        _, (our_edit, their_edit) = race(*energy)
        yield {
            "job": job,
            "voxels": f"{energy[0].size:,}",
            "one core, s": f"{one:.3f}",
            "two cores, s": f"{two:.3f}",
            "PyMaxflow, s": f"{theirs:.2f}",
            "ratio": f"{theirs / two:.1f}x",
            "two cores to one": f"{one / two:.2f}x",
            "ratio after an edit": f"{their_edit / our_edit:.1f}x",
        }


def family_rows(_: Path) -> Iterator[Row]:
    """On one core."""
    for name, make in FAMILIES.items():
        energy = make()
        yield _row(name, *_times(energy, workers=(1,), repeats=20 if energy[0].size < 10_000 else 2))


def size_rows(_: Path) -> Iterator[Row]:
    """Noisy blobs with 4 neighbours. This also writes a plot to the working folder."""
    times = np.array([_times(blobs((side, side), 1), (1, 2), repeats=2 + 2048 // side) for side in _SIDES])
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    for column, label in zip(
        times.T, ("GridGraph, one core", "GridGraph, two cores", "PyMaxflow"), strict=True
    ):
        axes.loglog(np.square(_SIDES), column, "o-", label=label)
    axes.set(xlabel="pixels", ylabel="seconds to build, cut and read")
    axes.legend()
    figure.savefig(_PLOT, dpi=120)
    for side, (one, two, theirs) in zip(_SIDES, times, strict=True):
        yield {**_row(f"{side} x {side}", one, theirs), "two cores, ms": f"{1000 * two:.2f}"}


def memory_rows(data: Path) -> Iterator[Row]:
    """How far a first cut of the liver, in float32, raises a new process's resident peak (Linux)."""
    for name, solver in [("GridGraph", cut), ("PyMaxflow", peer_cut)]:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            yield {"solver": name, "bytes a voxel": f"{pool.apply(_peak, (data, solver)):.0f}"}


def _peak(data: Path, solver: Callable[..., Any]) -> float:
    solver(*blobs((8, 8, 8), 1))
    unary, pairwise = liver(data, LIVER_BOX, 1)
    return peak_bytes(solver, unary, pairwise)[1] / unary.size


def _times(energy: Energy, workers: tuple[int, ...], repeats: int) -> list[float]:
    """Return our best time for each number of workers, and then PyMaxflow's."""
    best = np.full(len(workers) + 1, np.inf)
    for _ in range(repeats):
        (peer, _, peer_mask), theirs = timed(peer_cut, *energy)
        del peer
        times = []
        for count in workers:
            (graph, mask), ours = timed(cut, *energy, count)
            check_equal(graph, mask, peer_mask)
            times.append(ours)
            del graph
        best = np.minimum(best, [*times, theirs])
    return list(best)


def _row(job: str, ours: float, theirs: float) -> Row:
    times = {"ours, ms": f"{1000 * ours:.2f}", "PyMaxflow, ms": f"{1000 * theirs:.2f}"}
    return {"job": job, **times, "ratio": f"{theirs / ours:.1f}x"}
