import random
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import logitlab
from logitlab.core import fit
from logitlab.core.candidates import Candidates
from logitlab.core.converge import error_curve, expected_error, shares_over_seeds
from logitlab.core.distribution import Distribution
from logitlab.core.draws import Counts, Tally, draw
from logitlab.sampling.settings import Settings


def theory_of(name, temperature=1):
    return Settings.of().with_value("temperature", temperature).run(Candidates.of(logitlab.load(name).logits))


def of_probs(*probs):
    return Distribution(Candidates.of(np.log(probs)))


@settings(max_examples=25)
@given(st.integers(-(2**70), 2**70), st.integers(0, 300))
def test_python_generator_matches_the_standard_library(seed, draws):
    logits = logitlab.load("five-logits").logits
    picks = random.Random(seed).choices(range(5), logitlab.probabilities(logits), k=draws)
    assert logitlab.sample(logits, draws, seed=seed, rng="python").tolist() == [
        picks.count(i) for i in range(5)
    ]


def test_drawing_more_never_lowers_a_count():
    theory = theory_of("eight-words")
    edges = [7, 8, 500, 10**6, 10**7, 123_456_789, 10**9]
    sizes = [0, *sorted({edge + near for edge in edges for near in (-1, 0, 1)}), 10**12]
    counts = [draw(theory, size, 3).dense() for size in sizes]
    assert [each.sum() for each in counts] == sizes
    assert all((later >= earlier).all() for earlier, later in pairwise(counts))


@pytest.mark.parametrize("size", [5, 500, 10**7, 54_321_000])
def test_the_last_draw_is_the_one_that_raised_a_count(size):
    theory = theory_of("eight-words")
    tally = draw(theory, size, 9, last=3)
    assert np.flatnonzero(tally.dense() - draw(theory, size - 1, 9).dense()).tolist() == [tally.last[-1]]


@pytest.mark.parametrize("size", [500, 10**9])
def test_a_cut_or_underflowed_token_is_never_drawn(size):
    counts = logitlab.sample([0, -np.inf, -0.1, -5000, -0.2], size)
    assert counts[[1, 3]].tolist() == [0, 0]


def test_draws_inside_a_block_follow_the_theory():
    theory = theory_of("eight-words")
    p_values = []
    for seed in range(60):
        inside = draw(theory, 3_001_000, seed).ranked - draw(theory, 3_000_000, seed).ranked
        p_values.append(fit.fit_p_value(Tally(theory, inside, 1000)))
    assert 0.38 < np.mean(p_values) < 0.62


def test_a_seeds_counts_are_pinned():
    # Saved experiments store only the seed and the number of draws, so these must never change.
    assert logitlab.sample(logitlab.load("eight-words"), steps=[("temperature", 0.7)]).tolist() == [
        210,
        150,
        65,
        32,
        25,
        14,
        2,
        2,
    ]


@pytest.mark.parametrize("name", ["eight-words", "gpt2-flat"])
def test_the_fit_test_is_calibrated(name):
    theory = theory_of(name)
    rejected = np.mean([fit.fit_p_value(draw(theory, 500, seed)) < 0.05 for seed in range(2000)])
    assert 0.03 <= rejected <= 0.07


def test_the_fit_test_catches_the_wrong_temperature():
    used, claimed = theory_of("eight-words"), theory_of("eight-words", 0.7)
    tallies = (Tally.of_counts(claimed, Counts(draw(used, 500, seed).dense())) for seed in range(2000))
    assert np.mean([fit.fit_p_value(tally) < 0.05 for tally in tallies]) >= 0.95


@pytest.mark.parametrize(
    ("probs", "counts", "beyond"),
    [
        ((0.525, 0.475), [200, 0], True),
        ((0.999, 0.001), [490, 10], True),
        ((0.999, 0.001), [499, 1], False),
        ((0.6, 0.39999, 0.00001), [300, 195, 5], True),
    ],
)
def test_the_fit_test_on_few_bins(probs, counts, beyond):
    assert (fit.fit_p_value(Tally.of_counts(of_probs(*probs), Counts(np.array(counts)))) < 0.05) == beyond


def test_too_few_draws_give_no_p_value():
    assert fit.fit_p_value(draw(theory_of("eight-words"), 4, 0)) is None


def test_a_delta_is_marked_only_where_five_draws_are_expected():
    marks = fit.outside_band(np.array([0.5, 0.5, 0.009]), np.array([250, 290, 40]), 500)
    assert marks.tolist() == [False, True, False]


def test_expected_distinct_matches_the_plain_sum():
    theory = theory_of("gpt2-flat")
    assert fit.expected_distinct(theory, 500) == pytest.approx(
        (1 - (1 - theory.probs) ** 500).sum(), rel=1e-9
    )


def test_the_expected_error_is_the_root_mean_square():
    theory = theory_of("eight-words")
    errors = [np.linalg.norm(draw(theory, 500, seed).ranked / 500 - theory.probs) for seed in range(600)]
    assert np.sqrt(np.mean(np.square(errors))) == pytest.approx(expected_error(theory, 500), rel=0.04)
    assert next(
        each.error for each in error_curve(theory, 500, 7, "numpy") if each.draws == 500
    ) == pytest.approx(errors[7])


def test_the_spread_over_seeds_is_binomial():
    assert shares_over_seeds(0.3, 500, 42).std() == pytest.approx(np.sqrt(0.3 * 0.7 / 500), rel=0.15)
