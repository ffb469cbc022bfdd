"""Running a study: find what its file lacks, get those answers, and save each as it comes."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from logitlab.answering.study.drawn import drawn_answers
from logitlab.answering.study.plan import settings_of, size_text
from logitlab.answering.study.requested import DEFAULT_PARALLEL, PARALLEL, requested_answers
from logitlab.core.progress import Progress, silent
from logitlab.display.numbers import counted
from logitlab.errors import LogitlabError
from logitlab.models.base import Model, SamplingServer
from logitlab.models.connect import ModelSpec, open_model
from logitlab.storage.study import Plan, Study, open_study

Announce = Callable[[str], None]  # told what the user should know before the work starts


def run_study(
    model: Model | ModelSpec,
    plan: Plan,
    output: Path | None = None,
    parallel: int = DEFAULT_PARALLEL,
    announce: Announce = lambda _: None,
    progress: Progress = silent,
) -> Study:
    """A spec is opened only once `output` has been checked, and only if an answer is missing."""
    parallel = int(PARALLEL.check(parallel, "the number of requests at a time"))
    with ExitStack() as stack:
        saved, save = stack.enter_context(open_study(output, plan)) if output else (Study(plan, ()), None)
        answers = {answer.key: answer for answer in saved.answers}
        is_server = bool(model.url) if isinstance(model, ModelSpec) else isinstance(model, SamplingServer)
        announce(_workload(plan, len(answers), "request" if is_server else "answer"))
        if len(answers) == plan.size:
            return saved
        if isinstance(model, ModelSpec):
            model = stack.enter_context(closing(open_model(model, progress)))

        def report(doing: str, fraction: float | None = None, /) -> None:
            progress(f"{len(answers):,} of {plan.size:,} answers", fraction)

        if isinstance(model, SamplingServer):
            said = [note for row in plan.settings for note in model.setting_notes(settings_of(row), progress)]
            _check_served(model.name, saved)
            for note in dict.fromkeys(said):
                announce(note)
            new = requested_answers(model, model.name, plan, set(answers), parallel, report)
        else:
            new = drawn_answers(model, plan, set(answers), report)
        for answer in stack.enter_context(closing(new)):
            if save:
                save(answer)
            answers[answer.key] = answer
        return Study(plan, tuple(answers[key] for key in sorted(answers)))


def _workload(plan: Plan, saved: int, unit: str) -> str:
    whole = size_text(plan)
    if saved == plan.size:
        return f"{whole}: all {saved:,} are saved already"
    left = f"{counted(plan.size - saved, unit)} of up to {counted(plan.max_tokens, 'token')}"
    return f"{whole}: {saved:,} saved, and {left} to go" if saved else f"{whole}: {left}"


def _check_served(name: str, saved: Study) -> None:
    if others := {answer.served_by for answer in saved.answers} - {name}:
        raise LogitlabError(
            f"the saved answers came from {min(others)}, and this is {name}",
            hint="Serve the same model, or choose another file",
        )
