"""Settings as a user gives them, in flags or in Python: a file, an engine, a chain and single samplers."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from logitlab.errors import LogitlabError
from logitlab.readers.settings.file import open_settings
from logitlab.sampling.engine import Engine
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import Step


class Given(NamedTuple):
    settings: Settings
    seed: int | None  # the file's
    notes: tuple[str, ...]


def given_settings(
    base: Settings | None,
    file: str | None,
    engine: Engine | None,
    chain: Sequence[Step] | None,
    steps: Iterable[Step],
    pick: str | None = None,
) -> Given:
    """Each wins over those before it. `pick` chooses among a file's several commands or models."""
    settings, seed, notes = base or Settings.of(), None, tuple[str, ...]()
    if file:
        settings, seed, notes = open_settings(file, engine, pick)
    elif pick is not None:
        raise LogitlabError(f"there is no settings file to pick {pick!r} from", hint="Give the file too")
    elif engine:
        settings = settings.with_engine(engine)
    if chain is not None:
        settings = replace(settings, chain=tuple(chain))
    for step in steps:
        settings = settings.with_step(step)
    return Given(settings, seed, notes)
