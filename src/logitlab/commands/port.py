"""The settings that make another engine give the same distribution, and how near they come."""

import math
from dataclasses import replace
from functools import partial
from operator import attrgetter

from logitlab.answering.study.figures import row_settings
from logitlab.commands.request import Request, RequestedSettings
from logitlab.core.progress import Progress, silent
from logitlab.display.numbers import counted
from logitlab.engines.export import target_named
from logitlab.engines.port import Positions, ported
from logitlab.errors import LogitlabError
from logitlab.examples.positions import bundled_positions
from logitlab.experiment.opening import opened
from logitlab.readers.settings.file import load_settings_file
from logitlab.readers.settings.read import read_presets
from logitlab.reports.port import ported_report
from logitlab.reports.report import Report
from logitlab.sampling.engine import Engine
from logitlab.sampling.settings import Settings
from logitlab.storage.study import Study
from logitlab.text.source import Source

FEWEST_TO_FIT = 100  # half of them fit; on fewer, a fit learns those positions rather than the settings
MOST_POSITIONS = 400


def port(request: Request, to: str, row: int | None = None, progress: Progress = silent) -> Report:
    """Of a study, the row that is named is ported, or else the best."""
    content, requested = request.read(progress)
    base, source, notes = None, None, []
    if isinstance(content, Study):
        row, base = row_settings(content, row)
        notes.append(f"The settings are those of the study's row {row}")
    elif row is not None:
        raise LogitlabError("only a study has rows", hint="Give the study's file, or leave the row out")
    elif content is not None:
        experiment = opened(content)
        base, source = experiment.settings, experiment.source
    tokens = experiment.table.tokens if source else ()
    resolved = _in_own_order(requested, target_named(to)).resolve(tokens, base)
    return port_settings(resolved.settings, to, source, progress).with_notes([*notes, *resolved.notes])


def port_settings(
    settings: Settings, to: str, source: Source | None = None, progress: Progress = silent
) -> Report:
    """Fitted on the source's positions if it has enough of them, and else on the bundled ones."""
    fitting, checking, where, caveats = _positions(source)
    found = ported(settings, target_named(to), fitting, checking, progress)
    counts = {"fitted": len(fitting) if found.was_fitted else 0, "checked": len(checking)}
    return ported_report(settings, replace(found, notes=(*found.notes, *caveats)), counts, where)


def _in_own_order(requested: RequestedSettings, target: Engine) -> RequestedSettings:
    """Of a preset that holds several engines' orders, the target's own is meant."""
    if not requested.file or requested.engine:
        return requested
    file = load_settings_file(requested.file) if isinstance(requested.file, str) else requested.file
    has_own = any(each.is_one_of_orders and each.settings.engine is target for each in read_presets(*file))
    return requested._replace(file=file, engine=target.name if has_own else None)


def _positions(source: Source | None) -> tuple[Positions, Positions, str, list[str]]:
    """Those to fit on, those to check on, words for the latter, and caveats."""
    listed = [position for position in source.positions if position.alternatives] if source else []
    listed = listed[:: max(math.ceil(len(listed) / MOST_POSITIONS), 1)]
    own = [partial(attrgetter("logits"), position) for position in listed]
    caveats = []
    if any(position.is_slice for position in listed):
        caveats.append("The source lists only its top tokens, so the errors leave out the tail")
    if source and source.processed:
        caveats.append("The source was recorded after its samplers, so these are not the model's own logits")
    if len(own) >= FEWEST_TO_FIT:
        return own[::2], own[1::2], f"{len(own[1::2])} of the source's positions", caveats
    bundled = bundled_positions()
    if not own:
        return bundled[::2], bundled[1::2], f"{len(bundled[1::2])} bundled positions", caveats
    few = counted(len(own), "position")
    caveats.append(f"The source has {few}, too few to fit on or to judge by: any fit is on the bundled ones")
    return bundled[::2], own, f"the source's {few}", caveats
