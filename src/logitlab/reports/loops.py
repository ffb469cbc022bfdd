"""A loop in words, and as data."""

from collections.abc import Sequence
from dataclasses import asdict

from logitlab.display.numbers import percent
from logitlab.display.text import clip, printable
from logitlab.sampling.catalog import SAMPLERS
from logitlab.text.loops import CURED, HIGHEST_CURE, Cure
from logitlab.text.score import ScoredLoop

FIRST_TURNS_TOLD = 5  # and the last one


def loop_record(scored: ScoredLoop, cures: Sequence[Cure]) -> dict[str, object]:
    return {
        **asdict(scored.loop),
        "turns": scored.loop.turns,
        "text": scored.text,
        "ends_text": scored.ends_text,
        "chances": list(scored.chances),
        "raw_chances": list(scored.raw_chances),
        "cures": [asdict(cure) for cure in cures],
    }


def loop_sentences(scored: ScoredLoop, cures: Sequence[Cure] = ()) -> list[str]:
    loop, last = scored.loop, scored.chances[-1]
    sentences = [
        f'Loop: "{clip(printable(scored.text), 34)}" comes {loop.turns} times from position {loop.start}.',
        f"Chance of each turn: {_chances_text(scored.chances)}.",
    ]
    if scored.raw_chances != scored.chances:
        sentences.append(f"Under the raw model: {_chances_text(scored.raw_chances)}.")
    if last is not None and last < CURED:
        sentences.append("The last turn is already less likely than not.")
    return [*sentences, *_cure_sentences(cures)]


def _chances_text(chances: Sequence[float | None]) -> str:
    texts = list(map(percent, chances))
    if len(texts) > FIRST_TURNS_TOLD + 1:
        texts[FIRST_TURNS_TOLD:-1] = ["..."]
    return ", ".join(texts)


def _cure_sentences(cures: Sequence[Cure]) -> list[str]:
    working = [f"{SAMPLERS[cure.sampler].label} {cure.value:g}" for cure in cures if cure.value is not None]
    failing = [SAMPLERS[cure.sampler].label for cure in cures if cure.value is None]
    sentences = [f"Any one of these brings it under a half: {', '.join(working)}."] if working else []
    if failing:
        sentences.append(f"No value up to {HIGHEST_CURE} is enough for: {', '.join(failing)}.")
    return sentences
