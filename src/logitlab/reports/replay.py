"""A replay as a report."""

from dataclasses import replace
from typing import Any

from logitlab.audit.replay.follow import ReplayedDraw
from logitlab.audit.replay.reply import Claim
from logitlab.audit.replay.rivals import span_text
from logitlab.audit.replay.verdict import WEAK_LUCK, Judgement, judge_replay
from logitlab.core.progress import Progress, silent
from logitlab.display.numbers import counted, fixed, log_probability, whole
from logitlab.engines import engine_named, llama_cpp
from logitlab.errors import LogitlabError
from logitlab.reports.asked import Asked
from logitlab.reports.report import Column, Report
from logitlab.sampling.labels import cut_label
from logitlab.sampling.steps import chain_text
from logitlab.text.source import Position

COLUMNS = (
    Column("position", "position", whole),
    Column("token", "token"),
    Column("number", "random number", lambda number: fixed(number, 4)),
    Column("low", "its share: from", lambda number: fixed(number, 4)),
    Column("high", "to", lambda number: fixed(number, 4)),
    Column("result", "result", str, left=True),
    Column("drawn", "drawn instead"),
)


def replay_and_report(claim: Claim, asked: Asked, progress: Progress = silent) -> Report:
    """What is asked takes the place of the file's settings and seed. The verdict is in the report's data."""
    if asked.engine is None or engine_named(asked.engine) is llama_cpp.ENGINE:
        # A settings file is read as llama.cpp's. Naming the engine otherwise would undo the reply's order.
        asked = replace(asked, engine=llama_cpp.ENGINE.name if asked.file else None)
    settings, seed, notes = asked.read(base=claim.settings)
    if settings.engine is not llama_cpp.ENGINE:
        raise LogitlabError(
            f"only llama.cpp's draws can be replayed, not {settings.engine.title}'s",
            hint="Leave the engine out, or test that server with `audit --url`",
        )
    found = judge_replay(claim.with_seed(seed), settings, claim.stated, progress)
    if defaults := [step for step in settings.active if step.is_default]:
        notes = (*notes, f"Not given, so llama.cpp's defaults were taken: {chain_text(defaults)}")
    replay, recording = found.replay, found.recording
    rows = [_row(draw, recording.positions[draw.at]) for draw in replay.draws] if replay else []
    low, high = found.temperatures or (None, None)
    data = {
        "verdict": found.verdict,
        "tokens": len(recording.positions),
        "matched": replay.matched if replay else 0,
        "first_mismatch": replay.first_miss if replay else None,
        "explanation": found.explanation,
        "remedy": found.remedy or None,
        "effective_temperature": {"low": low, "high": high},
        "chance_match": found.luck,
        "missing": recording.missing,
        "seed": recording.seed,
        "chain": chain_text(settings.active),
        "fits": [
            {"change": rival.change, "chain": chain_text(rival.replay.settings.active)}
            for rival in found.rivals
        ],
        "draws": rows,
    }
    title = f"Replay of {claim.source.name}"
    return Report(title, COLUMNS, rows, data, _summary(found), (*claim.source.notes, *notes))


def _row(draw: ReplayedDraw, position: Position) -> dict[str, Any]:
    low, high = draw.stretch or (None, None)
    is_miss = draw.result == "miss"
    return {
        "position": draw.at,
        "token": position.chosen.token if position.chosen else None,
        "number": draw.number,
        "low": low,
        "high": high,
        "result": draw.result,
        "drawn": position.tokens[draw.drawn] if is_miss and draw.drawn is not None else None,
        "cut_by": draw.cut_by,
    }


def _summary(found: Judgement) -> list[str]:
    lines, replay = [f"{found.verdict.capitalize()}: {found.explanation}"], found.replay
    if replay and replay.first_miss is not None:
        cut_by = replay.draws[replay.first_miss].cut_by
        cut = f"; {cut_label(cut_by)} cuts the first that does not" if cut_by else ""
        lines.append(f"{replay.matched:,} of {counted(len(replay.draws), 'token')} match{cut}")
    elif replay and found.luck is not None and found.luck < WEAK_LUCK:
        lines.append(f"Chance that another seed would match as well: {log_probability(replay.log_luck())}")
    if found.temperatures:
        beside = " beside the first of those changes" if _changes_more_than_temperature(found) else ""
        span = span_text(*found.temperatures)
        lines.append(f"Temperatures that fit{beside}: {span}; expected {found.settings.temperature:g}")
    if replay and replay.lone_draws:
        lines.append(f"A lone candidate used a random number, as in builds after {llama_cpp.VERSION}")
    if found.remedy:
        lines.append(f"Remedy: {found.remedy}")
    seed = "" if found.recording.seed is None else f", seed {found.recording.seed}"
    return [*lines, f"Settings: {chain_text(found.settings.active) or 'the raw distribution'}{seed}"]


def _changes_more_than_temperature(found: Judgement) -> bool:
    if not found.rivals:
        return False
    fitting = found.rivals[0].replay.settings
    return fitting.active != found.settings.with_value("temperature", fitting.temperature).active
