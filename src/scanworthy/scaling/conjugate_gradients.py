"""Solving with a sparse precision matrix, in memory that grows with its entries and not with its square."""

import numpy as np
from scipy import sparse

_TOLERANCE = 1e-3
_MAX_ITERATIONS = 3000  # A chain of items with a thousand answers for each link takes about 100.


def solve(matrix: sparse.csr_array, right: np.ndarray, start: np.ndarray | None = None) -> np.ndarray:
    """Conjugate gradients (Hestenes and Stiefel 1952) with a Jacobi preconditioner, in the precision of `right`.

    It takes all columns at once, which SciPy's cannot. `start` is a guess at the solution.
    """
    # Scaling the matrix to a unit diagonal is that preconditioner, without a pass over the columns at each step.
    scales = 1 / np.sqrt(matrix.diagonal())
    entries = matrix.data * scales[matrix.indices] * scales.repeat(np.diff(matrix.indptr))
    matrix = sparse.csr_array((entries.astype(right.dtype), matrix.indices, matrix.indptr), matrix.shape)
    scales = scales.astype(right.dtype)[:, None]
    residual = right * scales
    enough, tiny = _TOLERANCE**2 * _dot(residual, residual), np.finfo(right.dtype).tiny
    solution = np.zeros_like(right) if start is None else start / scales
    residual -= 0 if start is None else matrix @ solution
    direction, size = residual.copy(), _dot(residual, residual)
    for _ in range(_MAX_ITERATIONS):
        if (size <= enough).all():
            return solution * scales
        image = matrix @ direction
        step = size / (_dot(direction, image) + tiny)
        residual -= np.multiply(step, image, out=image)
        solution += np.multiply(step, direction, out=image)
        size, last_size = _dot(residual, residual), size
        direction *= size / (last_size + tiny)
        direction += residual
    raise ArithmeticError("Conjugate gradients did not converge.")


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", a, b)
