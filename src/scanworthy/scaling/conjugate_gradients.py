"""Solving with a sparse precision matrix, in memory that grows with its entries and not with its square."""

import numpy as np
from scipy import sparse

_TOLERANCE = 1e-3
_MAX_ITERATIONS = 300


def solve(matrix: sparse.csr_array, right: np.ndarray) -> np.ndarray:
    """Conjugate gradients with a Jacobi preconditioner, on all columns at once, which SciPy's cannot do."""
    inverse_diagonal = 1 / matrix.diagonal()[:, None]
    solution, residual = np.zeros_like(right), right.copy()
    direction = scaled = residual * inverse_diagonal
    size = np.einsum("ij,ij->j", residual, scaled)
    enough = _TOLERANCE**2 * size
    for _ in range(_MAX_ITERATIONS):
        if (size <= enough).all():
            break
        image = matrix @ direction
        step = size / (np.einsum("ij,ij->j", direction, image) + 1e-300)
        solution += step * direction
        residual -= step * image
        scaled = residual * inverse_diagonal
        size, last_size = np.einsum("ij,ij->j", residual, scaled), size
        direction = scaled + size / (last_size + 1e-300) * direction
    return solution
