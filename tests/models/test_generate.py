import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from logitlab.answers.sampled import ask_many
from logitlab.core.candidates import Candidates
from logitlab.core.distribution import Distribution
from logitlab.errors import Cancelled, LogitlabError
from logitlab.examples import load_example
from logitlab.models.connect import ModelSpec, open_model
from logitlab.models.generate import is_finished, sample_next, start_text, step_back, take
from logitlab.models.toy import DEFAULT_PROMPT, ToyModel
from logitlab.reports.answers import answers_report
from logitlab.reports.report import as_table
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import parse_chain
from logitlab.text.score import MAX_TEXT_TOKENS, score
from logitlab.text.source import Source

TOY = open_model(ModelSpec())
START = start_text(TOY, DEFAULT_PROMPT)
WORDS = START.positions[0].tokens
RAW = Settings.of()


def theory(position):
    return Distribution(Candidates.of(position.logits))


def write(*words, source=START):
    for word in words:
        source = take(TOY, source, len(source.positions) - 1, source.positions[-1].tokens.index(word))
    return source


def text(source):
    return "".join(token.text for token in score(source, RAW).tokens)


def test_the_toy_holds_the_cat_and_says_what_it_is():
    probs = {word: prob for word, prob in zip(WORDS, theory(START.positions[0]).dense(), strict=True) if prob}
    assert probs == pytest.approx({"sat": 0.7, "mat": 0.2, "dog": 0.05, "cat": 0.05})
    assert "toy" in START.reading


def test_the_toy_has_a_whole_distribution_after_any_two_words():
    for first in WORDS:
        for second in WORDS:
            assert np.exp(TOY.next_position(f"{first} {second}", ()).logits).sum() == pytest.approx(1)


def test_the_toy_lists_its_words_when_it_meets_another():
    with pytest.raises(LogitlabError, match=r"does not know 'zebra'.*barked bird cat"):
        start_text(TOY, "The zebra")


def test_a_text_ends_at_a_stop_and_steps_back_to_its_start():
    source = write("sat", "down", ".")
    assert (text(source), is_finished(source)) == (" sat down.", True)
    for expected in (" sat down", " sat", "", ""):
        source = step_back(source)
        assert (text(source), is_finished(source)) == (expected, False)


def test_taking_earlier_starts_another_line():
    source = take(TOY, write("sat", "on", "the"), 1, WORDS.index("down"))
    assert text(source) == " sat down"
    assert [WORDS[index] for index in source.history(2).indices] == ["the", "cat", "sat", "down"]
    with pytest.raises(LogitlabError, match="not one of the model's"):
        take(TOY, source, 0, len(WORDS))


def test_the_toy_goes_on_from_the_example():
    assert text(write("sat", "on", source=load_example("the-cat"))) == " sat on"


def test_a_text_stops_at_the_length_limit():
    assert not is_finished(source := write(*["cat"] * (MAX_TEXT_TOKENS - 1)))
    assert is_finished(write("cat", source=source))


def test_sampling_is_repeatable_and_follows_the_distribution():
    first = theory(START.positions[0])
    picks = [sample_next(first, 7, at) for at in range(1000)]
    assert picks[:50] == [sample_next(first, 7, at) for at in range(50)]
    assert picks[:50] != [sample_next(first, 8, at) for at in range(50)]
    assert picks.count(WORDS.index("sat")) == pytest.approx(700, abs=50)


def test_answers_carry_the_probability_that_score_gives_them():
    settings = Settings(parse_chain("presence_penalty=1,temperature=1.3,top_k=3"))
    result = ask_many(TOY, write("sat"), 0, settings, seed=1, runs=400, length=12)
    assert result.runs == 400
    assert sum(answer.count for answer in result.answers if answer.ended) > 340
    for answer in result.answers:
        scored = score(Source("", TOY.read_text(DEFAULT_PROMPT, answer.text)), settings)
        assert answer.logprob_nats == pytest.approx(scored.current.logprob_nats)
        assert result.frequency(answer) == pytest.approx(answer.probability, abs=0.05)


def test_both_estimates_of_agreement_find_the_sum_of_squares():
    result = ask_many(TOY, START, 0, RAW, seed=2, runs=1000, length=1)
    assert (result.agreement, result.measured_agreement) == pytest.approx((0.535, 0.535), abs=0.04)
    assert (result.parts_at, result.covered) == (0, pytest.approx(1))


def test_the_model_is_asked_once_a_distinct_prefix():
    asked = Counter()

    class Counting(ToyModel):
        def next_position(self, prompt, taken, progress):
            asked[tuple(taken)] += 1
            return super().next_position(prompt, taken)

    result = ask_many(Counting(), START, 0, RAW, seed=3, length=4)
    prefixes = {answer.tokens[:end] for answer in result.answers for end in range(1, len(answer.tokens))}
    assert asked == Counter(prefixes)


def test_greedy_runs_all_agree():
    result = ask_many(TOY, START, 0, RAW.with_value("temperature", 0), seed=4)
    assert [(answer.text, answer.count) for answer in result.answers] == [(" sat on the mat.", 20)]
    assert (result.agreement, result.parts_at) == (1, None)
    assert "Every run gave the same answer" in as_table(answers_report(result))


def test_an_edited_first_step_is_used():
    logits = np.where(np.array(WORDS) == "mat", 0, -math.inf)
    result = ask_many(TOY, START, 0, RAW, 5, first=theory(replace(START.positions[0], logits=logits)))
    assert {answer.tokens[0].token for answer in result.answers} == {"mat"}
    assert "They first part at token 2, after ␣mat." in answers_report(result).summary


def test_asking_reports_progress_and_can_be_cancelled():
    def cancel_halfway(doing, fraction):
        if fraction > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        ask_many(TOY, START, 0, RAW, 6, progress=cancel_halfway)
    with pytest.raises(LogitlabError, match="number of runs"):
        ask_many(TOY, START, 0, RAW, 6, runs=0)
