"""Gaussian mixtures of colours. Colours are float32 arrays of shape (channels, pixels)."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tightcut._arrays import Array
from tightcut._jit import helper, kernel
from tightcut.terms.clusters import Clusters

_BLOCK = 512  # pixels scored at a time, so that the partial sums stay in the first-level cache


@dataclass(frozen=True)
class Mixture:
    """A Gaussian mixture, held as what scoring needs.

    Component `k` costs ``constants[k] + |whitening[k] @ (color - means[k])|^2``.
    """

    means: Array
    whitening: Array
    constants: Array

    @classmethod
    def fit(cls, colors: Array, components: int, noise: float) -> "Mixture":
        """Fit to clusters. The variance `noise` is added to each channel, so that no model is singular."""
        return cls.fit_each([(colors, components)], noise)[0]

    @classmethod
    def fit_each(cls, samples: Sequence[tuple[Array, int]], noise: float) -> list["Mixture"]:
        """Fit several, each to its colours and components. LAPACK takes as long for one as for all."""
        found = [Clusters(*sample) for sample in samples]
        parts = [(each.sizes / each.sizes.sum(), each.means, each.covariances) for each in found]
        shares, means, covariances = map(np.concatenate, zip(*parts, strict=True))
        joint = cls.of(shares, means, covariances, noise)
        ends = itertools.accumulate((len(each.sizes) for each in found), initial=0)
        return [joint._components(start, stop) for start, stop in itertools.pairwise(ends)]

    @classmethod
    def of(cls, shares: Array, means: Array, covariances: Array, noise: float) -> "Mixture":
        lower = np.linalg.cholesky(covariances + noise * np.eye(means.shape[1]))
        constants = np.log(np.diagonal(lower, axis1=1, axis2=2)).sum(axis=1) - np.log(shares)
        parts = means, np.linalg.inv(lower) * np.sqrt(0.5), constants
        return cls(*(np.ascontiguousarray(part, np.float32) for part in parts))

    def parts(self) -> tuple[Array, Array, Array]:
        """Return the components' shares, means and covariances."""
        lower = np.linalg.inv(self.whitening.astype(float) / np.sqrt(0.5))
        shares = np.diagonal(lower, axis1=1, axis2=2).prod(axis=1) * np.exp(-self.constants)
        return shares / shares.sum(), self.means, lower @ lower.swapaxes(1, 2)

    def refitted(self, colors: Array, noise: float) -> "Mixture":
        """Return the mixture after one step of expectation-maximisation."""
        costs = np.array([self._components(k, k + 1).cost(colors) for k in range(len(self.means))], float)
        shares = np.exp(np.maximum(costs.min(axis=0) - costs, -30))
        shares /= shares.sum(axis=0)
        sizes = shares.sum(axis=1)
        shares /= sizes[:, None]
        means = np.einsum("kn,cn->kc", shares, colors)
        centred = colors - means[:, :, None]
        covariances = np.einsum("kcn,kdn->kcd", centred * shares[:, None], centred)
        return self.of(sizes / sizes.sum(), means, covariances, noise)

    def cost(self, colors: Array) -> Array:
        """Return each colour's negative log-likelihood, less a constant that all mixtures share."""
        costs = np.empty(colors.shape[1], np.float32)
        scratch = np.empty((2, _BLOCK), np.float32)
        _score(np.ascontiguousarray(colors), self.means, self.whitening, self.constants, scratch, costs)
        return costs

    def _components(self, start: int, stop: int) -> "Mixture":
        return Mixture(self.means[start:stop], self.whitening[start:stop], self.constants[start:stop])


@kernel
def _score(
    colors: Array, means: Array, whitening: Array, constants: Array, scratch: Array, out: Array
) -> None:
    along, own = scratch[0], scratch[1]
    for start in range(0, len(out), _BLOCK):
        total = out[start : start + _BLOCK]
        count = len(total)
        for component in range(len(constants)):
            constant = constants[component]
            for pixel in range(count):
                own[pixel] = constant
            if len(colors) == 3:  # unrolled, which is twice as fast
                _add_three(colors, start, means[component], whitening[component], own[:count])
            else:
                for row in range(len(colors)):
                    for pixel in range(count):
                        along[pixel] = 0
                    for channel in range(row + 1):
                        values = colors[channel][start : start + count]
                        mean, factor = means[component, channel], whitening[component, row, channel]
                        for pixel in range(count):
                            along[pixel] += (values[pixel] - mean) * factor
                    for pixel in range(count):
                        own[pixel] += along[pixel] * along[pixel]
            for pixel in range(count):
                total[pixel] = _either(total[pixel], own[pixel]) if component else own[pixel]


@helper
def _add_three(colors: Array, start: int, mean: Array, factors: Array, own: Array) -> None:
    first, second, third = colors[0][start:], colors[1][start:], colors[2][start:]
    mean_x, mean_y, mean_z = mean[0], mean[1], mean[2]
    xx, yx, yy = factors[0, 0], factors[1, 0], factors[1, 1]
    zx, zy, zz = factors[2, 0], factors[2, 1], factors[2, 2]
    for pixel in range(len(own)):
        x, y, z = first[pixel] - mean_x, second[pixel] - mean_y, third[pixel] - mean_z
        u, v, w = x * xx, x * yx + y * yy, x * zx + y * zy + z * zz
        own[pixel] += u * u + v * v + w * w


@helper
def _either(first: np.float32, second: np.float32) -> np.float32:
    """-log(exp(-first) + exp(-second)) to within 0.03, by a polynomial, since exp does not vectorise."""
    near = np.float32(1) - abs(first - second) * np.float32(0.0875)
    near = near if near > 0 else np.float32(0)
    near *= near
    near *= near
    return (first if first < second else second) - np.float32(0.6931) * near * near
