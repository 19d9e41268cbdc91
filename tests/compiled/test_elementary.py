import numpy as np

from harness.compiled import LANES, kernel, read, start_of, write
from harness.compiled.elementary import exp, log


@kernel
def _both(values, exponentials, logarithms):
    for at in range(0, values.size, LANES):
        write(exp(read(start_of(values) + at)), start_of(exponentials) + at)
        write(log(read(start_of(values) + at)), start_of(logarithms) + at)


def both(values):
    values = np.asarray(values, np.float32)
    results = np.empty_like(values), np.empty_like(values)
    _both(values, *results)
    return values.astype(float), *results


def test_exp_matches_numpy():
    values, exponentials, _ = both(np.linspace(-87, 88, 4096))
    np.testing.assert_allclose(exponentials, np.exp(values), rtol=4e-7)


def test_log_matches_numpy():
    values, _, logarithms = both([*np.geomspace(1e-37, 1e38, 2048), *np.linspace(0.5, 2, 2048)])
    np.testing.assert_allclose(logarithms, np.log(values), rtol=4e-7)


def test_both_keep_a_nan():
    assert np.isnan(both(np.full(LANES, np.nan))).all()
