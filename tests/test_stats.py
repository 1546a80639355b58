import numpy as np
import pytest
from sklearn.linear_model import Ridge

from scanworthy.stats import ridge_weights


@pytest.mark.parametrize("shape", [(30, 200), (200, 30)])
def test_ridge_is_scikit_learns_on_wide_and_tall_tables(shape):
    rng = np.random.default_rng(0)
    features, targets = rng.normal(size=shape), rng.normal(3, 1, shape[0])
    features -= features.mean(axis=0)
    np.testing.assert_allclose(ridge_weights(features, targets, 7), Ridge(7).fit(features, targets).coef_, atol=1e-6)
