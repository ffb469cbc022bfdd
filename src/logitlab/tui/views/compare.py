"""Two engines, or the current settings and a pinned copy, with what only one of them can produce."""

from logitlab.core.progress import Progress
from logitlab.display.numbers import percent
from logitlab.display.text import pad
from logitlab.engines import COMPARED, ENGINES
from logitlab.experiment.analysis import Analysis
from logitlab.reports.compare import COLUMNS, compare_report, short_chain, side_rows, side_settings
from logitlab.reports.report import Report, aligned
from logitlab.reports.sentences import ANSWER_ASSUMPTION, information, only_sentence
from logitlab.tui.charts.axes import share_axis
from logitlab.tui.frame import Frame
from logitlab.tui.panels.footer import TEMPERATURE
from logitlab.tui.render.bars import overlaid_bar
from logitlab.tui.render.lines import Line, beside, wrap
from logitlab.tui.screen import Screen
from logitlab.tui.sides import choose_sides, sides_option
from logitlab.tui.views.info import Sides, contrasted, pair_histogram
from logitlab.tui.views.view import View

ROOM_FOR_CHART = 26
OFFERED = ("current", "pinned", *ENGINES)
SIDES = sides_option("compare_sides", ("llama.cpp", "vllm"), OFFERED)
MARKS = (("█", "measured"), ("▒", "theory"))


def _findings(frame: Frame, sides: Sides, width: int, chains: bool) -> list[Line]:
    names, unit, found = SIDES.of(frame.screen, frame.experiment), frame.screen.unit, sides[2]
    lines: list[Line] = []
    for name, side, (glyph, role) in zip(names, sides[:2], MARKS, strict=True):
        lines.append(
            [
                (f"{glyph} {name}", role),
                (f" keeps {side.kept:,}; {information(side.entropy_nats, unit, 2)} {unit}", "text"),
            ]
        )
        lines += wrap(short_chain(side_settings(frame.analysis, name)), width, "muted") if chains else []
    lines.append([(f"Total variation {percent(round(found.total_variation, 12))}", "text")])
    for (first, second), way in ((names, found.forward), (names[::-1], found.reverse)):
        lines.append([(f"KL({first} || {second}) {information(way.kl_nats, unit)}", "text")])
    token = frame.analysis.table.token
    only = [
        only_sentence(way, name, token, 2)
        for way, name in zip((found.forward, found.reverse), names, strict=True)
    ]
    for sentence in filter(None, only):
        lines += wrap(sentence, width, "warning")
    return lines + wrap(
        ANSWER_ASSUMPTION if any(only) else "Both can produce the same tokens.", width, "muted"
    )


def _overlaid(frame: Frame, sides: Sides, width: int, height: int) -> list[Line]:
    has_other = len(frame.analysis.table) > height - 1
    indices = frame.analysis.leading(height - 1 - has_other, sides[:2])
    shares = [side.probs_of(indices).tolist() for side in sides[:2]]
    rows = list(zip(frame.tokens(indices.tolist(), 8), *shares, strict=True))
    if has_other:
        rows.append(("other", *(max(round(1 - sum(each), 12), 0) for each in shares)))
    axis = share_axis([share for row in rows for share in row[1:]], frame.screen.log_scale)
    lines: list[Line] = [
        [("token   ", "muted"), *((f"{glyph:>7}", role) for glyph, role in MARKS), (" ━ both", "muted")]
    ]
    for label, first, second in rows:
        text = f"{pad(label, 8)}{percent(first):>7}{percent(second):>7} "
        lines.append([(text, "text"), *overlaid_bar(axis.place(first), axis.place(second), width - 23)])
    return lines


def _engines(frame: Frame, width: int) -> list[Line]:
    analysis = frame.analysis
    rows = frame.later("engines", analysis.theory, lambda _: side_rows(analysis, list(COMPARED)))
    if rows is None:
        return frame.waiting(len(COMPARED) + 1)
    heading, *table = aligned([column for column in COLUMNS if column.key != "top_prob"], rows)
    return [
        [(heading + "  (* its default)" * (width > len(heading) + 17), "muted")],
        *([(row, "text")] for row in table),
    ]


def _draw(frame: Frame, width: int, height: int) -> list[Line]:
    names = SIDES.of(frame.screen, frame.experiment)
    if not (sides := contrasted(frame, names)):
        return frame.waiting(height)
    if height < ROOM_FOR_CHART:
        left = width * 9 // 20
        findings = _findings(frame, sides, width - left - 2, chains=True)
        if len(findings) > height:
            findings = _findings(frame, sides, width - left - 2, chains=False)
        lines = beside(
            _overlaid(frame, sides, left, max(len(findings), height if height < 17 else 11)),
            left + 2,
            findings,
        )
        return lines + ([[], *_engines(frame, width)] if height - len(lines) > len(COMPARED) + 1 else [])
    top, bottom = _findings(frame, sides, width, chains=True), _engines(frame, width)
    return [
        *top,
        [],
        *pair_histogram(frame, width, height - len(top) - len(bottom) - 2, sides, names),
        [],
        *bottom,
    ]


def _report(analysis: Analysis, screen: Screen, progress: Progress) -> Report:
    sides = SIDES.of(screen, analysis.experiment)
    return compare_report(analysis, [*sides, *(COMPARED if set(sides) <= ENGINES.keys() else ())])


VIEW = View(
    lambda frame: "{} against {}".format(*SIDES.of(frame.screen, frame.experiment)),
    _draw,
    (
        TEMPERATURE,
        ("type_value", "choose sides"),
        ("pin", "pin"),
        ("next_panel", "panel"),
        ("zoom", "zoom"),
        ("scale", "log scale"),
    ),
    _report,
    {"type_value": lambda lab: choose_sides(lab, SIDES, OFFERED, ("Compare", "Against"))},
)
