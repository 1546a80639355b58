"""Weighting lines of k-space, and building smooth fields, as matrix products."""

import numpy as np

from scanworthy.images.volumes.arrays import Array, constant, multiply_axis, namespace


def weigh_lines(volume: Array, weights: np.ndarray, axis: int) -> tuple[Array, Array | None]:
    """Real and imaginary parts of `ifft(weights * fft(volume))` along `axis`, in `numpy.fft`'s order.

    The imaginary part is None where the weights' symmetry makes it zero. At the sizes of a scan, a
    circulant product beats a pair of FFTs, most of all on prime lengths, and needs no complex volume.
    """
    kernel = np.fft.ifft(weights)
    kernel[np.abs(kernel) < 1e-12] = 0  # Denormal products are slow.
    index = np.arange(len(kernel))
    circulant = kernel[index[:, None] - index]
    real = multiply_axis(volume, circulant.real, axis)
    return real, multiply_axis(volume, circulant.imag, axis) if np.abs(kernel.imag).max() > 1e-9 else None


def magnitude(real: Array, imaginary: Array | None) -> Array:
    """The modulus. Both arguments may be overwritten."""
    xp = namespace(real)
    if imaginary is None:
        return xp.abs(real)
    real *= real
    imaginary *= imaginary
    real += imaginary
    return xp.sqrt(real)


def outer_sum(planes: np.ndarray, lines: np.ndarray, like: Array) -> Array:
    """The volume `sum_r planes[x, y, r] * lines[r, z]`, built on the device of `like`."""
    return constant(planes, like) @ constant(lines, like)


def separable(x: np.ndarray, y: np.ndarray, z: np.ndarray, like: Array) -> Array:
    return constant(np.outer(x, y)[:, :, None], like) * constant(z, like)
