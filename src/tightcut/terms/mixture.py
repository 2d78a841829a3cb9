"""Gaussian mixtures of colours. Colours are float32 arrays of shape (channels, pixels)."""

import math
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
        clusters = Clusters(colors, components)
        return cls.of(clusters.sizes / colors.shape[1], clusters.means, clusters.covariances, noise)

    @classmethod
    def of(cls, shares: Array, means: Array, covariances: Array, noise: float) -> "Mixture":
        inverses, constants = np.zeros(covariances.shape), -np.log(shares, dtype=float)
        if not _invert_factors(np.ascontiguousarray(covariances, float), float(noise), inverses, constants):
            raise np.linalg.LinAlgError("a covariance is not positive definite")
        parts = means, inverses * math.sqrt(0.5), constants
        return cls(*(np.ascontiguousarray(part, np.float32) for part in parts))

    def parts(self) -> tuple[Array, Array, Array]:
        """Return the components' shares, means and covariances."""
        lower = np.linalg.inv(self.whitening.astype(float) / np.sqrt(0.5))
        shares = np.diagonal(lower, axis1=1, axis2=2).prod(axis=1) * np.exp(-self.constants)
        return shares / shares.sum(), self.means, lower @ lower.swapaxes(1, 2)

    def refitted(self, colors: Array, noise: float) -> "Mixture":
        """Return the mixture after one step of expectation-maximisation."""
        alone = zip(self.means[:, None], self.whitening[:, None], self.constants[:, None], strict=True)
        costs = np.array([Mixture(*component).cost(colors) for component in alone], float)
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


@kernel
def _invert_factors(covariances: Array, noise: float, inverses: Array, constants: Array) -> bool:
    """Write each Cholesky factor's inverse over zeros, and add its log-determinant. False if there is none.

    On matrices this small, the calls to LAPACK would cost many times more than the work.
    """
    for k in range(len(covariances)):
        for row in range(covariances.shape[1]):
            variance = covariances[k, row, row] + noise  # what the earlier channels leave unexplained
            inverses[k, row, row] = 1.0
            for earlier in range(row):
                factor = 0.0
                for column in range(earlier + 1):
                    factor += inverses[k, earlier, column] * covariances[k, row, column]
                for column in range(earlier + 1):
                    inverses[k, row, column] -= factor * inverses[k, earlier, column]
                variance -= factor * factor
            if not variance > 0:
                return False
            deviation = math.sqrt(variance)
            for column in range(row + 1):
                inverses[k, row, column] /= deviation
            constants[k] += math.log(deviation)
    return True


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
