"""The chain against transformers' processors, and a billion draws against NumPy's multinomial."""

import itertools
import statistics
import time

import numpy as np

import logitlab
from logitlab.core.draws import draw
from logitlab.core.history import History
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import make_step
from logitlab.text.rankings import Ranking
from tests.bench.app import LARGE, large_logits

STEPS = [("temperature", 0.8), ("top_p", 0.95), ("min_p", 0.001)]
PENALTIES = [("repetition_penalty", 1.1), ("frequency_penalty", 0.2), ("presence_penalty", 0.3)]


def medians(*works, rounds=25):
    """In milliseconds, taken in turns."""
    times = [[] for _ in works]
    for _ in range(rounds):
        for work, taken in zip(works, times, strict=True):
            start = time.perf_counter()
            work()
            taken.append(1000 * (time.perf_counter() - start))
    return map(statistics.median, times)


def with_penalties(logits, ranking, warpers):
    """transformers has no frequency or presence penalty, so its side does less work than ours."""
    import torch
    import transformers

    random = np.random.default_rng(0)
    seen = np.concatenate([random.choice(ranking.whole.indices[:100], 128), random.choice(len(logits), 128)])
    ids, scores = torch.from_numpy(seen)[None], torch.from_numpy(logits)[None]
    processors = transformers.LogitsProcessorList(
        [transformers.RepetitionPenaltyLogitsProcessor(1.1), *warpers]
    )
    same = logitlab.probabilities(logits, [PENALTIES[0], *STEPS], history=seen)
    np.testing.assert_allclose(same, processors(ids, scores).softmax(-1)[0], atol=2e-5)

    settings = Settings.of(make_step(*step) for step in (*PENALTIES, *STEPS))
    histories = (History((*seen[1:].tolist(), turn)) for turn in itertools.count())
    theirs, new = medians(
        lambda: processors(ids, scores).softmax(-1),
        lambda: ranking.run(settings, next(histories)).probs,
    )
    print(f"with three penalties on {len(seen)} seen tokens: transformers {theirs:.1f} ms;", end=" ")
    print(f"new history {theirs / new:.1f}x faster ({new:.1f} ms)")


def main():
    import torch
    import transformers

    torch.set_num_threads(1)
    logits = large_logits()
    warpers = (
        transformers.TemperatureLogitsWarper,
        transformers.TopPLogitsWarper,
        transformers.MinPLogitsWarper,
    )
    processors = transformers.LogitsProcessorList(
        warper(value) for warper, (_, value) in zip(warpers, STEPS, strict=True)
    )
    scores, ranking = torch.from_numpy(logits)[None], Ranking(logits)  # as the table holds them
    settings = Settings.of(make_step(*step) for step in STEPS)

    def peer():
        return processors(None, scores).softmax(-1)

    np.testing.assert_allclose(logitlab.probabilities(logits, STEPS), peer()[0], atol=2e-5)
    theirs, loaded, cold = medians(
        peer, lambda: ranking.run(settings, History()).probs, lambda: logitlab.probabilities(logits, STEPS)
    )
    print(f"chain, {LARGE:,} tokens: transformers {theirs:.1f} ms;", end=" ")
    print(
        f"loaded {theirs / loaded:.1f}x faster ({loaded:.1f} ms);"
        f" cold {theirs / cold:.1f}x faster ({cold:.1f} ms)"
    )

    with_penalties(logits, ranking, processors)

    theory, random = Settings.of().run(ranking.whole), np.random.default_rng(0)
    for draws in (10**9, 10**9 - 12_345):
        ours, bare = medians(
            lambda n=draws: draw(theory, n, 42), lambda n=draws: random.multinomial(n, theory.probs), rounds=5
        )
        print(
            f"{draws:,} draws, {LARGE:,} tokens: {ours / bare:.1f}x one multinomial"
            f" ({ours:.0f} ms against {bare:.0f})"
        )
