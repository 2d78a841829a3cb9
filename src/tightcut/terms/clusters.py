"""Clusters of similar samples, found with no random start."""

import math

import numpy as np

from tightcut._arrays import Array
from tightcut._jit import helper, summing_kernel


class Clusters:
    """At most `count` clusters of (channels, samples), by Orchard and Bouman's quantiser.

    It splits the widest cluster across its principal axis, again and again. With a `balance` above 0,
    a cluster's size to that power adds to its width.

    Attributes
    ----------
    sizes, means, covariances : arrays
        A row for each cluster.
    """

    def __init__(self, samples: Array, count: int, balance: float = 0.0) -> None:
        channels, total = samples.shape
        self._order = np.arange(total, dtype=np.int32)
        spans = np.zeros((count, 2), np.int64)
        means, covariances = np.zeros((count, channels)), np.zeros((count, channels, channels))
        found = _split(
            np.array(samples, np.float32, order="C"),
            self._order,
            balance,
            spans,
            means,
            covariances,
            np.empty((count, 1 + 2 * channels)),
            np.empty((2, total), np.float32),
        )
        self._starts, self.sizes = spans[:found].T
        self.means, self.covariances = means[:found], covariances[:found]

    def labels(self, count: int | None = None) -> Array:
        """Return each sample's cluster, as it was when there were `count` of them."""
        firsts = np.zeros(len(self._order), np.int16)
        firsts[self._starts[1:count]] = 1
        labels = np.empty_like(firsts)
        labels[self._order] = firsts.cumsum(dtype=np.int16)
        return labels


@summing_kernel
def _split(
    samples: Array,
    order: Array,
    balance: float,
    spans: Array,
    means: Array,
    covariances: Array,
    notes: Array,
    scratch: Array,
) -> int:
    """Sort `samples` and `order` into clusters, and return how many.

    A row of `spans` gets a cluster's first sample and size, and one of `notes` its width, its principal
    axis, and room for another.
    """
    spans[0, 1] = samples.shape[1]
    widest = 0
    for new in range(len(spans)):
        if new:
            start, size = spans[widest, 0], spans[widest, 1]
            kept = _halve(samples, order, start, size, means[widest], notes[widest, 1:], scratch)
            if not 0 < kept < size:  # even the widest cluster is one point
                return new
            spans[widest, 1], spans[new, 0], spans[new, 1] = kept, start + kept, size - kept
        for half in range(2 if new else 1):
            cluster = widest if half else new
            _describe(samples, spans[cluster], means[cluster], covariances[cluster], notes[cluster])
            notes[cluster, 0] *= spans[cluster, 1] ** balance
        for cluster in range(new + 1):
            widest = cluster if notes[cluster, 0] > notes[widest, 0] else widest
    return len(spans)


@helper
def _halve(
    samples: Array, order: Array, start: int, size: int, mean: Array, axis: Array, scratch: Array
) -> int:
    """Put the samples that lie beyond the mean along `axis` first, and return how many they are."""
    along, strays = scratch[0], scratch[1].view(np.uint32)
    for sample in range(size):
        along[sample] = 0
    for channel in range(len(samples)):
        values, centre, factor = (
            samples[channel][start:],
            np.float32(mean[channel]),
            np.float32(axis[channel]),
        )
        for sample in range(size):
            along[sample] += (values[sample] - centre) * factor
    kept = count = 0
    for sample in range(size):
        kept += along[sample] > 0
    for sample in range(size):  # there are as many strays on one side as on the other
        strays[np.uintp(count)] = start + sample
        count += (along[sample] > 0) != (sample < kept)
    for pair in range(count // 2):
        one, other = strays[pair], strays[np.uintp(pair + count // 2)]
        order[one], order[other] = order[other], order[one]
        for channel in range(len(samples)):
            samples[channel, one], samples[channel, other] = samples[channel, other], samples[channel, one]
    return kept


@helper
def _describe(samples: Array, span: Array, mean: Array, covariance: Array, note: Array) -> None:
    channels, start, count = len(samples), span[0], span[1]
    for row in range(channels):
        values, total = samples[row][start:], 0.0
        for sample in range(count):
            total += values[sample]
        mean[row] = total / count
        for column in range(row + 1):
            others, products = samples[column][start:], 0.0
            centre, other_centre = mean[row], mean[column]
            for sample in range(count):
                products += (values[sample] - centre) * (others[sample] - other_centre)
            covariance[row, column] = covariance[column, row] = products / count
    axis, image = note[1 : 1 + channels], note[1 + channels :]
    widest, spread = 0, 0.0
    for row in range(channels):
        widest = row if covariance[row, row] > covariance[widest, widest] else widest
    for row in range(channels):
        axis[row] = row == widest
    for _ in range(8):  # power iteration
        spread = 1e-30
        for row in range(channels):
            image[row] = 0
            for column in range(channels):
                image[row] += covariance[row, column] * axis[column]
            spread += image[row] * image[row]
        spread = math.sqrt(spread)
        for row in range(channels):
            axis[row] = image[row] / spread
    note[0] = spread
