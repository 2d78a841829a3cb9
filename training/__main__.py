"""Train the sketching network on the four photograph sets, or measure it on photographs that it never saw."""

import argparse
from pathlib import Path
from unittest import mock

import numpy as np
import torch

from benchmarks.data import SETS
from tightcut import segment
from tightcut.segmentation.sketch import running
from training.examples import FOLDS, examples, folds
from training.fitting import fitted

_EXAMPLES = 10_000  # from each fold
_STEPS = 2500  # for each fold that is learnt from
_GROWTHS = {"exact": 0, "the set's": None, "grown 15%": 0.15}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets; see docs/accuracy.md")
    parser.add_argument("--held-out", action="store_true", help="cross-validate, and keep no weights")
    options = parser.parse_args()
    torch.set_num_threads(1)
    dealt = folds(options.data)
    made = [examples([photo for _, photo in fold], _EXAMPLES, seed) for seed, fold in enumerate(dealt)]

    def weights(left_out: int | None) -> dict[str, np.ndarray]:
        kept = [each for fold, each in enumerate(made) if fold != left_out]
        return fitted(
            [np.concatenate(part) for part in zip(*kept, strict=True)], _STEPS * len(kept)
        ).weights()

    if not options.held_out:
        np.savez_compressed(str(running.WEIGHTS), **weights(None))
        return
    scores = {(name, boxes): [] for name in SETS for boxes in _GROWTHS}
    for fold in range(FOLDS):
        with mock.patch.object(running, "trained", return_value=running.Network(weights(fold))):
            for name, given in dealt[fold]:
                for boxes, growth in _GROWTHS.items():
                    photo = given if growth is None else given.boxed(growth)
                    mask = segment(photo.image, photo.corners).mask
                    scores[name, boxes].append((photo.error(mask), photo.iou(mask)))
    for (name, boxes), measured in scores.items():
        print("{}, {} boxes: error {:.1f}, IoU {:.1f}".format(name, boxes, *np.mean(measured, axis=0)))


if __name__ == "__main__":
    main()
