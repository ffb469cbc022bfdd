import numpy as np
import pytest

from logitlab.core.candidates import Candidates
from logitlab.core.distribution import Distribution
from logitlab.errors import LogitlabError
from logitlab.examples import EXAMPLES, load_example


def raw(name):
    (position,) = load_example(name).positions
    return position, Distribution(Candidates.of(position.logits.astype(np.float64)))


def test_the_small_examples_have_their_published_values():
    assert raw("eight-words")[1].prob(0) == pytest.approx(0.340621, abs=1e-6)
    softmax = [0.094084, 0.020993, 0.695193, 0.034612, 0.155118]
    assert raw("five-logits")[1].dense() == pytest.approx(softmax, abs=1e-6)
    assert raw("the-cat")[1].entropy_nats / np.log(2) == pytest.approx(1.256780, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "nats"), [("gpt2-peaked", 0.367), ("gpt2-flat", 8.822), ("gpt2-code", 1.73)]
)
def test_gpt2_examples_hold_the_whole_vocabulary_and_their_prompt(name, nats):
    position, distribution = raw(name)
    assert name in EXAMPLES
    assert distribution.kept == 50257
    assert distribution.entropy_nats == pytest.approx(nats, abs=1e-3)
    assert "".join(position.tokens[index] for index in position.prompt_ids) == position.prompt


def test_an_unknown_example_lists_the_real_ones():
    with pytest.raises(LogitlabError, match="eight-words, five-logits"):
        load_example("nine-words")
