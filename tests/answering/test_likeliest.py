import math
from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from logitlab.answering import stored
from logitlab.answering.likeliest import likeliest
from logitlab.answering.merged import busiest_fork
from logitlab.answering.reweighting import reweighted
from logitlab.answering.stored import StoredModel
from logitlab.answering.survey import Scope, survey
from logitlab.core.fit import fit_p_value
from logitlab.errors import Cancelled
from logitlab.models.base import Prefix
from logitlab.models.toy import ToyModel
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import parse_chain
from logitlab.text.score import score
from logitlab.text.source import Position, Source

TOY, CAT = ToyModel(), Prefix("the cat")
CHAINS = [
    "temperature=1",
    "temperature=2,top_p=0.9",
    "presence_penalty=2,temperature=1.5,min_p=0.1",
    "xtc=0.2:chance=0.5",
    "temperature=1.2,mirostat_2=2",
]


def chain(text):
    return Settings(parse_chain(text))


@cache
def enumerated(text, length=5):
    """Every answer and its probability, by trying each text and scoring it: nothing of the search is used."""
    found, waiting = {}, [()]
    while waiting:
        before = waiting.pop()
        position = TOY.next_position(CAT.prompt, [each.chosen for each in before])
        for index in np.flatnonzero(position.logits > -np.inf):
            positions = (*before, replace(position, chosen=position.choose(int(index))))
            if index not in position.stops and len(positions) < length:
                waiting.append(positions)
            elif (scored := score(Source("", positions), chain(text))).current.logprob_nats > -math.inf:
                found["".join(token.text for token in scored.tokens)] = math.exp(scored.current.logprob_nats)
    return found


class Counting(ToyModel):
    def __init__(self):
        self.asked = Counter()

    def next_position(self, prompt, taken, progress=None):
        self.asked[tuple(taken)] += 1
        return super().next_position(prompt, taken)


class Batched(ToyModel):
    def next_positions(self, prefixes, progress=None):
        return [self.next_position(*prefix) for prefix in prefixes]

    def batch_size(self, length):
        return 7

    def clear_cache(self):
        pass


@pytest.mark.parametrize("model", [TOY, Batched()])
@pytest.mark.parametrize("text", CHAINS)
def test_the_search_finds_the_head_of_the_whole_enumeration(text, model):
    truth, found = enumerated(text), likeliest(model, CAT, chain(text), 12, 5)
    assert sum(truth.values()) == pytest.approx(1)
    assert [each.probability for each in found.answers] == pytest.approx(sorted(truth.values())[::-1][:12])
    assert [each.probability for each in found.answers] == pytest.approx(
        [truth[a.text] for a in found.answers]
    )
    assert (found.certain, found.ran_out) == (12, False)


@pytest.mark.parametrize("budget", [1, 2, 4, 8, 16, 24])
@pytest.mark.parametrize("text", CHAINS[:2])
def test_what_a_search_out_of_budget_guarantees_is_true(text, budget):
    truth, found = enumerated(text), likeliest(TOY, CAT, chain(text), 6, 5, budget)
    listed = {each.text: each.probability for each in found.answers}
    assert len(listed) == 6
    assert listed == pytest.approx({text: truth[text] for text in listed})
    assert list(listed.values())[: found.certain] == pytest.approx(
        sorted(truth.values())[::-1][: found.certain]
    )
    most = max(math.exp(found.bound_nats), min(listed.values()))
    assert all(prob <= most * (1 + 1e-12) for text, prob in truth.items() if text not in listed)
    assert found.prefixes <= budget + 6 * 4


def test_an_answer_that_the_budget_hides_is_not_ruled_out():
    class Needle(ToyModel):
        """Of 100 first tokens, only the least likely has a sure sequel. The others go on a hundred ways."""

        tokens = tuple(map(str, range(100)))

        def next_position(self, prompt, taken, progress=None):
            is_sure = taken and taken[0].index == 99
            return Position(self.tokens, np.linspace(0, -1e4 if is_sure else -0.1, 100))

    short, full = (likeliest(Needle(), CAT, Settings.of(), 1, 2, budget) for budget in (5, 200))
    assert (full.answers[0].text, full.certain) == ("990", 1)
    assert (short.answers[0].text, short.certain, short.ran_out) == ("00", 0, True)
    assert short.bound_nats >= full.answers[0].logprob_nats


@pytest.mark.parametrize("text", CHAINS)
def test_sampled_answers_follow_the_exact_enumeration(text):
    truth, found = enumerated(text), survey(TOY, CAT, chain(text), Scope(1000, 5, 3000), seed=1)
    assert {each.text: each.probability for each in found.listed} == pytest.approx(truth)
    assert (found.others, sum(each.count for each in found.listed)) == ((), 3000)
    assert fit_p_value(found.tally) > 0.01
    few = replace(found, likeliest=likeliest(TOY, CAT, chain(text), 2, 5))
    assert few.agreement == pytest.approx(sum(prob**2 for prob in truth.values()), rel=0.05)


def test_the_fit_test_rejects_runs_from_other_settings():
    cool, warm = (survey(TOY, CAT, chain(f"temperature={t}"), Scope(5, 5, 500)) for t in (0.7, 1))
    assert fit_p_value(replace(warm, sampled=cool.sampled).tally) < 1e-4 < fit_p_value(warm.tally)


def test_the_search_and_the_runs_ask_about_no_prefix_twice():
    model = Counting()
    survey(StoredModel(model), CAT, Settings.of(), Scope(10, 8, 100))
    assert set(model.asked.values()) == {1}


def test_stored_logits_reweight_exactly_and_own_up_to_the_rest():
    model, scope = StoredModel(TOY), Scope(3, 5, 200)
    survey(model, CAT, chain("temperature=0.3"), scope)
    hot = chain("temperature=2")
    search = reweighted(model.stored(), CAT, hot, 3, 5)
    again = survey(StoredModel(None, model.stored()), CAT, hot, scope, found=search)
    fresh = survey(TOY, CAT, hot, scope)
    truth = enumerated("temperature=2")
    assert [each.probability for each in again.listed] == pytest.approx([truth[a.text] for a in again.listed])
    counts = {each.text: each.count for each in fresh.sampled.answers}
    assert [each.count for each in again.listed] == [counts.get(each.text, 0) for each in again.listed]
    assert 0 < again.unexplored_runs < 200
    assert any(not node.explored for node in again.tree.walk())


@pytest.mark.parametrize("text", CHAINS)
def test_the_mass_not_explored_is_that_of_the_answers_that_stored_logits_cannot_spell(text):
    model, truth = StoredModel(TOY), enumerated(text)
    survey(model, CAT, Settings.of(), Scope(3, 5, 10))
    found = reweighted(model.stored(), CAT, chain(text), 1000, 5)
    spelled = {each.text: each.probability for each in found.answers}
    assert spelled == pytest.approx({text: truth[text] for text in spelled})
    missing = [prob for text, prob in truth.items() if text not in spelled]
    assert found.unexplored_mass == pytest.approx(sum(missing))
    assert max(missing) <= math.exp(found.bound_nats) * (1 + 1e-12)


def test_stored_logits_stay_within_their_memory(monkeypatch):
    monkeypatch.setattr(stored, "MAX_STORED_BYTES", 10 * stored.POSITION_BYTES)
    model = StoredModel(TOY)
    found = survey(model, CAT, Settings.of(), Scope(10, 5, 50))
    assert CAT in model.stored()
    assert len(model.stored()) < 10
    assert (found.likeliest.certain, found.unexplored_runs) == (10, 0)


def test_the_tree_merges_beginnings_and_finds_where_runs_part():
    root = survey(TOY, CAT, Settings.of(), Scope(4, 8, 400)).tree
    sat = root.children[0]
    assert (sat.text, sat.probability, sat.children[0].probability) == (
        " sat",
        *map(pytest.approx, (0.7, 0.455)),
    )
    assert all(node.count == sum(c.count for c in node.children) for node in root.walk() if node.children)
    assert busiest_fork(root) is root
    after_mat = survey(TOY, Prefix("the cat chased"), Settings.of(), Scope(4, 2, 50)).tree
    assert busiest_fork(after_mat).text == " a"


def test_runs_of_unlisted_answers_flow_as_far_as_they_follow_the_listed():
    found = survey(TOY, CAT, Settings.of(), Scope(4, 8, 400))
    counts = {node.tokens: node.count for node in found.tree.walk()}
    assert all(node.count == counts[node.tokens] for node in found.listed_tree.walk())


def test_a_search_can_be_cancelled():
    def cancel(*_):
        raise Cancelled

    with pytest.raises(Cancelled):
        likeliest(TOY, CAT, Settings.of(), 10, 8, progress=cancel)


@pytest.mark.parametrize(("temperature", "is_known"), [(0.5, False), (3, True)])
def test_no_fork_is_named_where_more_runs_could_part_unseen(temperature, is_known):
    known, settings = {CAT: TOY.next_position("the cat", ())}, chain(f"temperature={temperature}")
    found = survey(StoredModel(None, known), CAT, settings, Scope(3, 5, 100))
    assert (found.fork is not None) == is_known


class Flat:
    name, chat, tokens = "flat", False, tuple(map(str, range(100)))

    def __init__(self, stops=()):
        self.stops = frozenset(stops)

    def next_position(self, prompt, taken, progress=None):
        return Position(self.tokens, -np.arange(100) / 1000, stops=self.stops)


def test_a_stop_token_of_low_rank_is_found_on_any_budget():
    (best, *_) = likeliest(Flat([99]), CAT, Settings.of(), 2, 3, budget=1).answers
    assert (best.text, best.ended) == ("99", True)


def test_whole_answers_come_before_slight_unexplored_beginnings():
    model, settings, scope = StoredModel(Flat()), Settings.of(), Scope(2, 3, 0, budget=1)
    survey(model, CAT, settings, scope)
    search = reweighted(model.stored(), CAT, settings, 2, 3)
    found = survey(StoredModel(None, model.stored()), CAT, settings, scope, found=search)
    assert search.unexplored and found.every[:2] == list(found.listed)
