"""A guess at how right a mask is, with no truth to compare it to."""

import numpy as np

from tightcut.segmentation.evidence import Draft

# Fitted to the IoU of photographs that the sketch had not learnt from.
_TEMPERATURE, _FACTOR, _POWER = 3, 0.51, 1.12


def score(draft: Draft) -> float:
    """Return the IoU that the mask can expect if its unaries, softened, are each cell's odds."""
    mask, costs = draft.mask.ravel(), draft.costs
    chances = 0.5 - 0.5 * np.tanh(costs / np.float32(2 * _TEMPERATURE))
    missed = chances.sum(where=~(mask | draft.level.barred))
    overlap = float(chances.sum(where=mask) / max(np.count_nonzero(mask) + missed, 1))
    odds = _FACTOR * (overlap / (1.01 - overlap)) ** _POWER
    return float(odds / (1 + odds))
