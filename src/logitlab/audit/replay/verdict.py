"""What a replay shows. It accuses only on a miss that the list, the seed and the settings leave certain."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, product

from logitlab.audit.finding import Finding
from logitlab.audit.replay.follow import Follower, Replay, ReplayedDraw
from logitlab.audit.replay.recording import Recording
from logitlab.audit.replay.rivals import Refit, find_rivals, fitting_range
from logitlab.core.progress import Progress
from logitlab.display.numbers import counted, percent
from logitlab.sampling.settings import Settings
from logitlab.storage.audit import Verdict

MOST_RIVALS = 3
WEAK_LUCK = 0.01  # a match that unrelated random numbers give this often proves little
CONVINCING_LUCK = 1e-4
LONGEST_HIDDEN_GAP = 3  # a character has at most four bytes

NO_SEED = Finding(
    "the seed is not known, and a seed of -1 is never reported",
    'Give the seed with --seed, or ask again with a fixed one, such as "seed": 1',
)
WHOLE_CHARACTERS = (
    "Replay an answer without emoji or other rare characters. "
    'To check the tokens past a gap, ask /completion with "return_tokens": true and no stream'
)


@dataclass(frozen=True, eq=False)
class Judgement:
    recording: Recording
    settings: Settings
    verdict: Verdict
    explanation: str
    remedy: str = ""
    replay: Replay | None = None  # None if it could not start
    rivals: tuple[Refit, ...] = ()
    temperatures: tuple[float, float] | None = None  # that fit, beside the first rival's change if any

    @property
    def luck(self) -> float | None:
        """The chance that unrelated random numbers would have matched as well."""
        return math.exp(self.replay.log_luck()) if self.replay and self.replay.first_miss is None else None


def obstacle_to(recording: Recording, settings: Settings) -> Finding | None:
    if recording.obstacle:
        return recording.obstacle
    if recording.seed is None:
        return NO_SEED
    for step in settings.active:
        if step.sampler.needs_logits:
            return Finding(
                f"the {step.sampler.label} penalty acts on logits, and a reply holds only logprobs",
                'Ask again with "repeat_penalty": 1',
            )
    return None


def doubt_about(recording: Recording, settings: Settings) -> Finding | None:
    """Why a miss under these settings would prove nothing."""
    readers = [step for step in settings.active if step.sampler.reads_history]
    if recording.doubt or not readers:
        return recording.doubt
    if recording.prompt_ids is None:
        return Finding(
            f"{readers[0].sampler.label} also reads the prompt, whose tokens the file does not hold",
            'Send the prompt as token ids, and save {"request": ..., "reply": ...}; or use `audit --url`',
        )
    # Only a token that comes twice can be part of a repeat, where it matters whether it is a breaker.
    times = Counter(recording.prompt_ids)
    is_unsure = any(times[token] > 1 for token in times.keys() - recording.texts.keys())
    if is_unsure and any(step.sampler.reads_texts for step in readers):
        return Finding(
            "DRY looks for breakers in the prompt's tokens, whose texts the file does not hold",
            "Use `audit --url`, which knows them",
        )
    return None


def judge_replay(
    recording: Recording, settings: Settings, stated: Settings | None, progress: Progress
) -> Judgement:
    """`stated` is what the server says that it ran, which is the first thing to try after a miss."""
    if obstacle := obstacle_to(recording, settings):
        return Judgement(recording, settings, "inconclusive", *obstacle)
    follower = Follower([recording], progress)
    replay = follower.replay(settings)
    if replay.first_miss is not None:
        return _missed(follower, replay, stated)
    temperatures = fitting_range(follower, settings, "temperature") if replay.matched else None
    lack = _lack(recording, replay)
    found = lack or Finding(_all_match(replay), "")
    verdict: Verdict = "inconclusive" if lack else "consistent"
    return Judgement(recording, settings, verdict, *found, replay, (), temperatures)


def _all_match(replay: Replay) -> str:
    luck, count = math.exp(replay.log_luck()), replay.matched
    said = f"all {count:,} tokens are the ones" if count > 1 else "its one token is the one"
    said += " that these settings draw with this seed"
    if luck < WEAK_LUCK:
        return said
    return (
        f"{said}, but that proves little: the match had little chance to fail, "
        f"since {percent(luck)} of all seeds give the same answer"
    )


def _lack(recording: Recording, replay: Replay) -> Finding | None:
    """Why some tokens were not checked."""
    so_far = f"{replay.matched:,} of {counted(len(replay.draws), 'token')} match and none is known to miss"
    if short := replay.count("short list"):
        return Finding(
            f"the list of logprobs is too short to check {counted(short, 'token')}; {so_far}",
            _longer_list(replay.settings),
        )
    if replay.count("undefined"):
        return Finding(
            f"llama.cpp's typical keeps arbitrary tokens once one of probability 0 reaches it; {so_far}",
            "Switch typical off, or let top-k or min-p first remove what a ban or top-n-sigma left behind",
        )
    if recording.has_gap:
        absent = f"no entry for {counted(recording.missing, 'token')}" if recording.missing else "no entry"
        return Finding(
            f"the reply has a gap: {absent}, as when a token ends inside a character; {so_far}",
            WHOLE_CHARACTERS,
        )
    return None


def _longer_list(settings: Settings) -> str:
    steps = settings.active
    ask = 'Ask again with "n_probs" ("top_logprobs" in a chat)'
    for at, step in enumerate(steps):
        if step.name == "top_k":
            if any(each.sampler.names_tokens for each in steps[:at]):
                return f"{ask} well above {step.value:g}, so that it lists every token that the bias raises"
            room = 2 if any(each.sampler.moves_tokens for each in steps[:at]) else 1
            return f"{ask} of {int(step.value) * room} or more, to list all that top-k keeps"
        if step.sampler.needs_every_token or step.sampler.replaces_chain:
            return f"{ask} as large as the vocabulary, which {step.sampler.label} reads"
    return f'{ask} as large as the vocabulary, or with a "top_k" that is no larger than the list'


def _missed(follower: Follower, replay: Replay, stated: Settings | None) -> Judgement:
    (recording,), settings = follower.recordings, replay.settings
    assert replay.first_miss is not None
    where = _miss_text(recording, replay.draws[replay.first_miss])
    judged = partial(Judgement, recording, settings, replay=replay)
    if doubt := doubt_about(recording, settings):
        return judged("inconclusive", f"{where}, but that proves nothing: {doubt.explanation}", doubt.remedy)
    if rivals := tuple(islice(find_rivals(follower, replay, stated), MOST_RIVALS)):
        explanation = f"{where}. The answer fits {', or '.join(rival.change for rival in rivals)}"
        fitting = rivals[0].replay.settings
        is_reseeded = fitting.active == settings.active
        temperatures = None if is_reseeded else fitting_range(follower, fitting, "temperature")
        remedy = "Check what reaches the server: its launch flags, and any proxy or client in between"
        return judged("inconsistent", explanation, remedy, rivals=rivals, temperatures=temperatures)
    if _hides_gap(recording, replay):
        explanation = f"{where}, but the rest fits if the reply has a gap there: a draw that has no entry"
        return judged("inconclusive", explanation, WHOLE_CHARACTERS)
    remedy = (
        "Check the seed, and that the reply is unedited. A build that draws in another way misses too: "
        "`audit --url` tests any build"
    )
    return judged("inconsistent", f"{where}. No single change of the settings fits the whole answer", remedy)


def _hides_gap(recording: Recording, replay: Replay) -> bool:
    miss = replay.first_miss or 0
    for back, skipped in product(range(min(miss, LONGEST_HIDDEN_GAP) + 1), range(1, LONGEST_HIDDEN_GAP + 1)):
        gapped = replace(recording, gaps={miss - back: skipped, **recording.gaps})
        other = Follower([gapped]).until_miss(replay.settings)
        if other.first_miss is None and other.log_luck(miss) < math.log(CONVINCING_LUCK):
            return True
    return False


def _miss_text(recording: Recording, draw: ReplayedDraw) -> str:
    position = recording.positions[draw.at]
    assert position.chosen is not None
    assert draw.drawn is not None
    taken, drawn = position.chosen.token, position.tokens[draw.drawn]
    return f'at position {draw.at:,} these settings draw "{drawn}", and the server took "{taken}"'
