"""A study's answers from a server, which writes each one whole, a few requests at a time."""

import math
import re
from collections.abc import Collection, Generator
from contextlib import closing
from itertools import islice

from logitlab.answering.answer import Answer
from logitlab.answering.study.plan import keys_of, passes, random_for, settings_of
from logitlab.core.progress import Progress
from logitlab.core.ranges import Range
from logitlab.models.base import SamplingServer
from logitlab.models.server.parallel import in_parallel
from logitlab.models.server.replies import ServerAnswer
from logitlab.storage.study import Key, Plan, StudyAnswer
from logitlab.text.loops import ending_loop

PARALLEL = Range(1, 64, whole=True)
DEFAULT_PARALLEL = 4
_SEEDS = 1, 2**31  # what every server takes as a fixed seed: some read 0 or -1 as "pick one"


def requested_answers(
    server: SamplingServer, name: str, plan: Plan, saved: Collection[Key], parallel: int, progress: Progress
) -> Generator[StudyAnswer, None, None]:
    """After a failure nothing more is sent, and the answers already on their way are still given."""
    settings = [settings_of(row) for row in plan.settings]
    failure: Exception | None = None
    done = 0

    def ask(key: Key, progress: Progress) -> StudyAnswer:
        prompt, _, row = key
        seed = int(random_for(plan, key).integers(*_SEEDS))
        reply = server.answer(plan.prompts[prompt].prompt, settings[row], seed, plan.max_tokens, progress)
        return _recorded(plan, key, reply, name)

    def report() -> None:
        progress("", done / (plan.size - len(saved)))

    unasked = (key for key in keys_of(plan) if key not in saved and not failure)
    # The first goes alone: a wrong key or setting then costs one request, and its reply can show which
    # server this is.
    for keys in (islice(unasked, 1), unasked):
        with closing(in_parallel(ask, keys, parallel, report)) as outcomes:
            for _, outcome in outcomes:
                if isinstance(outcome, Exception):
                    failure = failure or outcome
                else:
                    done += 1
                    yield outcome
    if failure:
        raise failure


def _recorded(plan: Plan, key: Key, reply: ServerAnswer, name: str) -> StudyAnswer:
    pieces = Answer(reply.tokens, 1, 0.0, reply.ended).pieces if reply.tokens else []
    if "".join(pieces) != reply.text:
        pieces = re.findall(r"\s*\w+|\s*[^\w\s]|\s+", reply.text)
    logprobs = [each.logprob for each in reply.tokens if each.logprob is not None]
    is_scored = len(logprobs) == len(reply.tokens) > 0 and math.isfinite(sum(logprobs))
    return StudyAnswer(
        *key,
        pieces=tuple(pieces),
        tokens=(len(reply.tokens) or None) if reply.length is None else reply.length,
        ended=reply.ended,
        passed=passes(reply.text, plan.prompts[key[0]].expect, plan.regex),
        looped=ending_loop(pieces[:-1] if reply.ended and pieces[-1:] == [""] else pieces) is not None,
        raw_logprob_nats=sum(logprobs) if is_scored else None,
        raw_tokens=len(logprobs) if is_scored else 0,
        served_by=name,
    )
