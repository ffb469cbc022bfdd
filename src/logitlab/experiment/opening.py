"""From what the user names, pipes or pastes to a source or a saved experiment."""

import re
from collections import Counter
from dataclasses import replace
from difflib import get_close_matches
from os.path import expanduser, lexists
from typing import TYPE_CHECKING, Union

import numpy as np

from logitlab.core.progress import Progress, silent
from logitlab.errors import LogitlabError
from logitlab.examples import EXAMPLES, load_example
from logitlab.experiment.edits import with_counts, with_source
from logitlab.experiment.replayed import Replayed, replayed
from logitlab.experiment.state import Experiment, Saved
from logitlab.readers.options import ReadOptions
from logitlab.readers.settings.file import SettingsFile, SettingsNotLogits, is_settings
from logitlab.sampling.steps import number_text
from logitlab.text.source import Position, Source

if TYPE_CHECKING:
    from logitlab.storage.study import Study

DEFAULT_SOURCE = "eight-words"
# Inside a JSON string the quotes would be escaped, so only the key itself can match.
SAVED_MARK = re.compile(r'"format"\s*:\s*"logitlab-experiment"')


Content = Union[Source, Saved, Replayed, "Study"]  # by name, to keep its schema from the first frame


def read_named(name: str, options: ReadOptions, progress: Progress = silent, replay: bool = False) -> Content:
    """An example's name, a path, or - for standard input. With `replay`, a reply may bring its settings."""
    if name in EXAMPLES:
        if options._replace(allow_sampled_only=False) != ReadOptions():
            raise LogitlabError(
                f"{name} is an example, and the options for reading a file do not apply to it"
            )
        return load_example(name)
    if name != "-" and not lexists(expanduser(name)) and (close := get_close_matches(name, EXAMPLES, n=1)):
        raise LogitlabError("there is no such file or example", where=name, hint=f"Did you mean {close[0]}?")
    # The readers stay off the path to an example's first frame.
    from logitlab.readers import read
    from logitlab.storage import decoding, files, study

    data, shown = files.read_bytes(name, progress), files.shown_name(name)
    if files.is_experiment(data):
        return _saved(data, shown)
    if study.is_study(data):
        return study.read_study(data, shown)
    if read.is_binary(data):
        return read.read_data(data, shown, options, progress)
    text, notes = decoding.decode(data, shown, options.encoding)
    return read_content(text, shown, options, progress, notes, replay)


def opened(
    content: Content, base: Experiment | None = None, origin: tuple[str, ...] | None = None
) -> Experiment:
    """A saved experiment comes whole. Other logits take their settings and seed from `base`."""
    if isinstance(content, Saved):
        return content.experiment
    if isinstance(content, Replayed):  # the server's draw stands on the strip until the user makes one
        experiment = opened(content.source, base, origin)
        return replace(experiment, settings=content.settings, seed=content.seed, draws=0)
    if isinstance(content, Source):
        return with_source(base or Experiment(content), content, origin)
    source = _first_tokens(content)
    return replace(with_source(base or Experiment(source), source, origin), study=content)


def _first_tokens(study: "Study") -> Source:
    """A study keeps no logits, so the table beside it holds how its answers began."""
    counts = Counter(answer.pieces[0] if answer.pieces else "" for answer in study.answers)
    if not counts:
        raise LogitlabError("this study has no answers yet", hint="Repeat its command to go on")
    tokens, times = zip(*counts.most_common(), strict=True)
    return Source(
        f"study of {study.plan.model}",
        (Position(tokens, np.log(np.array(times) / counts.total()), "probs"),),
        "the shares of its answers' first tokens",
        (
            "A study has no logits: samplers move only its table of first tokens",
            "View 8 and `logitlab study FILE` have its figures and answers",
        ),
    )


def open_experiment(name: str, options: ReadOptions, progress: Progress = silent) -> Experiment:
    return opened(needing_logits(read_named(name, options, progress)), origin=origin_of(name, options))


def needing_logits(content: Content) -> Content:
    """Only the app shows a study as a table. Any figure that a command gave for that table would mislead."""
    if isinstance(content, Source | Saved | Replayed):
        return content
    raise LogitlabError(
        "this is a study, which holds answers and no logits",
        hint="`logitlab study FILE` reports on it, and `logitlab port FILE --to ENGINE` exports a row",
    )


def read_content(
    text: str,
    name: str,
    options: ReadOptions,
    progress: Progress = silent,
    notes: tuple[str, ...] = (),
    replay: bool = False,
) -> Content:
    from logitlab.readers.read import read_text

    if SAVED_MARK.search(text):
        return _saved(text, name)
    if options.values is None and is_settings(text):
        raise SettingsNotLogits(SettingsFile(text, name))
    source = read_text(text, name, options, progress, notes)
    return replayed(source, text, options.choice, progress) if replay else source


def _saved(text: str | bytes, name: str) -> Saved:
    from logitlab.experiment.saved import read_experiment

    return read_experiment(text, name)


def origin_of(name: str, options: ReadOptions) -> tuple[str, ...] | None:
    """The arguments that open the same source again, if any can."""
    if name == "-" or name.startswith(("/dev/", "/proc/")):
        return None
    recorded = options.recorded_temperature
    flags = {
        "--values": options.values,
        "--vocab": options.vocab and expanduser(options.vocab),
        "--encoding": options.encoding,
        "--choice": options.choice or None,
        "--recorded-temperature": None if recorded is None else number_text(recorded),
    }
    return (
        name if name in EXAMPLES else as_argument(name),
        *(f"{flag}={value}" for flag, value in flags.items() if value is not None),
        *{True: ["--total-row"], False: ["--no-total-row"], None: []}[options.total_row],
    )


def as_argument(path: str) -> str:
    """A path that cannot be taken for a flag, a command or an example."""
    path = expanduser(path)
    return f"./{path}" if path.startswith("-") or not {".", "/"} & set(path) else path


def open_counts(
    experiment: Experiment, path: str, encoding: str | None = None
) -> tuple[Experiment, tuple[str, ...]]:
    """The experiment with counts from a file as its measured side, and notes on how they were read."""
    from logitlab.readers.counts import read_counts
    from logitlab.storage.files import read_bytes, shown_name

    counts, notes = read_counts(read_bytes(path), shown_name(path), experiment.table.tokens, encoding)
    return with_counts(
        experiment, shown_name(path), counts, path if origin_of(path, ReadOptions()) else None
    ), notes
