"""Whether a llama-server answer is the one that its seed and settings draw."""

from logitlab.audit.replay.follow import Follower
from logitlab.audit.replay.reply import read_claim
from logitlab.audit.replay.verdict import fitting_range, judge_replay
from logitlab.commands.request import RequestedSettings
from logitlab.core.progress import Progress, silent
from logitlab.engines import engine_named, llama_cpp
from logitlab.errors import LogitlabError
from logitlab.readers.options import ReadOptions
from logitlab.reports.replay import replay_report
from logitlab.reports.report import Report
from logitlab.sampling.steps import chain_text
from logitlab.storage import limits
from logitlab.storage.decoding import decode
from logitlab.storage.files import read_bytes, shown_name


def replay(
    path: str, options: ReadOptions, requested: RequestedSettings, progress: Progress = silent
) -> Report:
    """What is requested takes the place of the file's settings and seed."""
    name, data = shown_name(path), read_bytes(path, progress)
    limits.check_size(len(data), limits.MAX_TEXT, name)
    claim = read_claim(decode(data, name, options.encoding).text, name, options.choice, progress)
    if requested.engine is None or engine_named(requested.engine) is llama_cpp.ENGINE:
        # A settings file is read as llama.cpp's. Naming the engine otherwise would undo the reply's order.
        requested = requested._replace(engine=llama_cpp.ENGINE.name if requested.file else None)
    settings, seed, notes = requested.resolve(base=claim.settings)
    if settings.engine is not llama_cpp.ENGINE:
        raise LogitlabError(
            f"only llama.cpp's draws can be replayed, not {settings.engine.title}'s",
            hint="Leave the engine out, or test that server with `audit --url`",
        )
    if defaults := [step for step in settings.active if step.is_default]:
        notes = (*notes, f"Not given, so llama.cpp's defaults were taken: {chain_text(defaults)}")
    recording = claim.with_seed(seed)
    follower, temperatures = Follower([recording], progress), None
    found = judge_replay(follower, [settings], claim.stated)
    fitting = found.rivals[0].settings if found.rivals else settings
    if (
        found.replay
        and found.replay.matched + len(found.rivals)
        and follower.replay(fitting).first_miss is None
    ):
        temperatures = fitting_range(follower, fitting, "temperature", fitting.temperature)
    return replay_report(name, recording, settings, found, temperatures).with_notes((*claim.notes, *notes))
