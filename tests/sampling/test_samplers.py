import math

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from logitlab import LogitlabError, probabilities
from logitlab.core.candidates import Candidates, rank
from logitlab.core.history import History
from logitlab.engines import ENGINES
from logitlab.sampling.catalog import SAMPLERS
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import chain_text, make_step, parse_chain
from logitlab.sampling.texts import Texts

EIGHT = [2.1, 1.8, 1.2, 0.9, 0.5, 0.2, -0.3, -1.0]
LOGIT = st.one_of(st.floats(-20, 20), st.integers(-2, 2), st.floats(allow_nan=False, allow_infinity=False))
LOGITS = st.tuples(LOGIT, st.lists(LOGIT | st.just(-math.inf), max_size=12)).map(
    lambda pair: np.array([pair[0], *pair[1]], float)
)


def within(allowed):
    if isinstance(allowed, Texts):
        return st.lists(st.text(max_size=3), max_size=3)
    return st.integers(int(allowed.low), 20) if allowed.whole else st.floats(allowed.low, allowed.high)


def steps_of(sampler):
    value = (
        st.floats(-50, 50).map(lambda x: [(0, x)]) if sampler.name == "logit_bias" else within(sampler.range)
    )
    options = {option.name: within(option.range) for option in sampler.options}
    return st.fixed_dictionaries({"name": st.just(sampler.name), "value": value}, optional=options)


def assert_a_distribution(logits, steps, engine):
    before, last = logits.copy(), len(logits) - 1
    history, earlier = [0, 0, last, 0, 0, last], [(logits, 0), (logits, last)]
    probs = probabilities(logits, steps, engine, history, tokens=range(len(logits)), earlier=earlier)
    assert probs.dtype == np.float64
    assert probs.sum() == pytest.approx(1, abs=1e-12)
    assert probs.min() >= 0
    assert not probs[logits == -math.inf].any()
    np.testing.assert_array_equal(logits, before)


@pytest.mark.parametrize("name", SAMPLERS)
@settings(max_examples=60)
@given(logits=LOGITS, data=st.data(), engine=st.sampled_from([None, *ENGINES]))
def test_each_sampler_gives_a_distribution(name, logits, data, engine):
    assert_a_distribution(logits, [data.draw(steps_of(SAMPLERS[name]))], engine)


@settings(max_examples=300)
@given(
    LOGITS,
    st.lists(st.one_of(*map(steps_of, SAMPLERS.values())), max_size=4),
    st.sampled_from([None, *ENGINES]),
)
def test_any_chain_gives_a_distribution(logits, steps, engine):
    assert_a_distribution(logits, steps, engine)


@pytest.mark.parametrize("name", SAMPLERS)
@settings(max_examples=15)
@given(logits=LOGITS)
def test_off_changes_nothing(name, logits):
    off = probabilities(logits, [(name, SAMPLERS[name].off)], history=[0])
    np.testing.assert_array_equal(off, probabilities(logits))


@pytest.mark.parametrize("name", [name for name in SAMPLERS if name != "logit_bias"])
def test_out_of_range_is_refused_with_the_range(name):
    for value in (SAMPLERS[name].range.low - 1, math.nan, "much"):
        with pytest.raises(LogitlabError) as refusal:
            probabilities(EIGHT, [(name, value)])
        assert name in str(refusal.value)
        assert str(SAMPLERS[name].range) in str(refusal.value)


@given(
    st.lists(st.one_of(*map(steps_of, SAMPLERS.values())), max_size=5, unique_by=lambda step: step["name"])
)
def test_a_written_chain_reads_back(given_steps):
    steps = tuple(make_step(step.pop("name"), step.pop("value"), **step) for step in given_steps)
    assert parse_chain(chain_text(steps)) == steps


ALIKE_AS_FLOAT32 = [0.0, -0.0, 1e-300, -1e-300, 1 + 2e-16, 1 + 5e-16, 1e300, 2e300, -1e300, -math.inf]


@given(st.lists(st.one_of(LOGIT, st.sampled_from(ALIKE_AS_FLOAT32)), min_size=1))
@example(ALIKE_AS_FLOAT32[::-1] + ALIKE_AS_FLOAT32)
def test_ranking_is_a_stable_sort(scores):
    assert rank(np.array(scores, float))[0].tolist() == sorted(range(len(scores)), key=lambda i: -scores[i])


def test_float32_logits_are_widened_before_any_arithmetic():
    logits = np.random.default_rng(0).normal(0, 3, 500).astype(np.float32).repeat(2)
    narrow, wide = Candidates.of(logits), Candidates.of(logits.astype(np.float64))
    assert narrow.indices.tolist() == wide.indices.tolist()
    assert narrow.gaps.tolist() == wide.gaps.tolist()


@pytest.mark.parametrize(
    ("logits", "steps", "engine", "right"),
    [
        ([2, 1, 0], "temperature=0", None, [1, 0, 0]),
        ([2, -math.inf, 0], "temperature=inf", None, [0.5, 0, 0.5]),
        (np.log([0.625, 0.25, 0.125]), "top_p=1e-8", None, [1, 0, 0]),
        (np.log([0.625, 0.25, 0.125]), "top_p=0", None, [1, 0, 0]),
        (np.log([0.7, 0.2, 0.1]), "top_p=0.9", None, [0.7778, 0.2222, 0]),
        (np.log([0.7, 0.2, 0.1]), "top_p=1", None, [0.7, 0.2, 0.1]),
        (np.log([0.5, 0.45, 0.05]), "min_p=0.1", None, [0.5, 0.45, 0.05]),
        ([3, 2, 2, 2, 0], "top_k=2", None, [0.7311, 0.2689, 0, 0, 0]),
        ([3, 2, 2, 2, 0], "top_k=2", "transformers", [0.4754, 0.1749, 0.1749, 0.1749, 0]),
        ([4, 2, 0], "temperature=2,min_p=0.1", None, [0.6652, 0.2447, 0.0900]),
        ([4, 2, 0], "min_p=0.1,temperature=2", None, [0.7311, 0.2689, 0]),
        ([6, 2, 1], "min_p=0.05,temperature=1e6", None, [1, 0, 0]),
        ([0, 0, 0, 0], "typical_p=0.5", "transformers", [0.25] * 4),
        ([0, 0, 0, 0], "typical_p=0.5", "llama.cpp", [1 / 3] * 3 + [0]),
        ([1, 0, -1], "top_k=1:min_keep=2", "transformers", [0.7311, 0.2689, 0]),
        ([1, 0, -1], "top_k=1:min_keep=2", "llama.cpp", [1, 0, 0]),
        ([0.01, 0], "temperature=0.001", "vllm", [0.7311, 0.2689]),
        ([0, 100], "logit_bias=0=500", "vllm", [0.5, 0.5]),
        (np.log([0.5, 0.3, 0.2]), "xtc=0.25:chance=0.4", None, [0.3, 0.42, 0.28]),
        (np.log([0.5, 0.3, 0.2]), "xtc=0.25:chance=0.4,top_k=1", None, [0.6, 0.4, 0]),
    ],
)
def test_known_answers(logits, steps, engine, right):
    listed = [{"name": step.name, "value": step.value, **dict(step.options)} for step in parse_chain(steps)]
    assert probabilities(logits, listed, engine) == pytest.approx(right, abs=5e-5)


def test_llama_cpp_penalises_only_the_last_64_tokens():
    history, steps = [0] + [1] * 64, [("presence_penalty", 1)]
    assert probabilities([0, 0], steps, None, history) == pytest.approx([0.5, 0.5])
    assert probabilities([0, 0], steps, "llama.cpp", history) == pytest.approx([0.7311, 0.2689], abs=5e-5)


def test_vllm_counts_only_the_output():
    chain = Settings.of(parse_chain("frequency_penalty=1"), ENGINES["vllm"])
    probs = chain.run(Candidates.of(np.zeros(2)), History((0, 0, 1), prompt_length=2)).dense()
    assert probs == pytest.approx([0.7311, 0.2689], abs=5e-5)


@pytest.mark.parametrize(
    ("engine", "order"),
    [
        ("transformers", "temperature=1,top_k=50,top_p=1,min_p=0"),
        ("llama.cpp", "top_k=40,top_p=0.95,min_p=0.05,temperature=0.8"),
        ("vllm", "temperature=1,min_p=0,top_k=0,top_p=1"),
        ("ollama", "top_k=40,top_p=0.9,min_p=0,temperature=0.8"),
    ],
)
def test_an_engines_order_and_defaults(engine, order):
    assert chain_text(Settings.of(engine=ENGINES[engine]).chain) == order


def test_steps_fall_into_the_default_order_however_they_are_given():
    names = [name for name in SAMPLERS if name != "logit_bias"]
    chain = Settings.of(make_step(name, SAMPLERS[name].usual) for name in reversed(names)).chain
    assert [step.name for step in chain] == names


def test_a_step_reports_what_it_kept_and_removed():
    theory = Settings(parse_chain("top_k=3,top_p=0.7")).run(Candidates.of(np.log([0.4, 0.3, 0.2, 0.1])))
    assert [(stage.kept, stage.removed) for stage in theory.stages] == [
        (3, pytest.approx(0.1)),
        (2, pytest.approx(2 / 9)),
    ]
    assert theory.cut_by(np.arange(4)) == [None, None, "top_p", "top_k"]
