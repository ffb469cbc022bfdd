import math

import numpy as np
import pytest

from logitlab.core.tail_sums import COLDEST, TailSums


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("offset", [0, -110])
@pytest.mark.parametrize("digits", [9, 0], ids=["spread", "on the edges of bands"])
def test_every_sum_is_that_of_an_exp_for_each_token(dtype, offset, digits):
    logits = (np.random.default_rng(0).normal(0, 3, 5000).round(digits) + offset).astype(dtype)
    logits[:2] = -np.inf, np.finfo(dtype).min
    sums = TailSums(logits)
    for floor in (offset + 4.0, offset - 1.0625):
        for temperature in (1, 0.05, COLDEST, 0.7, 1000):
            weights = [math.exp((each - floor) / temperature) for each in logits.tolist() if each < floor]
            assert sums.below(floor, temperature) == pytest.approx(math.fsum(weights), rel=1e-14, abs=0)


def test_a_new_temperature_makes_no_pass_over_the_logits():
    sums = TailSums(np.array([1.0, -1.0, -2.0]))
    sums.below(0, 1), sums.below(0, 0.8)
    del sums.logits
    assert sums.below(0, 0.5) == pytest.approx(math.exp(-2) + math.exp(-4))
