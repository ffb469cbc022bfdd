"""Tours: scenes read from a TOML file. docs/tour.md describes the keys."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from logitlab.core.draws import check_seed
from logitlab.engines import engine_named
from logitlab.errors import LogitlabError
from logitlab.examples import EXAMPLES
from logitlab.experiment import edits
from logitlab.experiment.opening import DEFAULT_SOURCE, Content, opened, origin_of, read_named
from logitlab.experiment.state import Experiment, Saved
from logitlab.experiment.table import token_index
from logitlab.models.generate import start_text, take
from logitlab.models.toy import ToyModel
from logitlab.readers.options import ReadOptions
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import parse_chain
from logitlab.storage.toml_file import check_name, read_toml
from logitlab.tui.screen import Screen, opening_screen
from logitlab.tui.views import VIEWS

BUNDLED_TOUR = Path(__file__).parents[2] / "examples" / "tour.toml"
PLACEHOLDER = re.compile(r"\{([\w.]+)\}")
_TEXTS = (
    "title",
    "caption",
    "try",
    "source",
    "prompt",
    "text",
    "settings",
    "chain",
    "engine",
    "view",
    "select",
    "sweep",
    "sampler",
)
_KINDS = dict.fromkeys(_TEXTS, str) | {
    "draws": int,
    "batch": int,
    "seed": int,
    "zoom": bool,
    "log_scale": bool,
}


@dataclass(frozen=True)
class Scene:
    title: str
    caption: str
    suggestion: str  # the key to try
    experiment: Experiment
    screen: Screen
    sampler: str | None  # the step that has the focus


def load_tour(path: Path, placeholders: Collection[str]) -> tuple[Scene, ...]:
    """Every scene is built now, so that a mistake shows before the audience does."""
    data, scenes = read_toml(path), []
    sources: dict[str, Content] = {}
    listed = data.get("scene")
    if (
        data.keys() != {"scene"}
        or not isinstance(listed, list)
        or not listed
        or not all(isinstance(each, dict) for each in listed)
    ):
        raise LogitlabError(
            "a tour holds only scenes, at least one", where=path.name, hint="Start each with [[scene]]"
        )
    for number, fields in enumerate(listed, 1):
        try:
            _check(fields, placeholders)
            experiment, screen = _opened(fields, path.parent, sources)
            experiment = _staged(experiment, fields)
            screen = _screen(screen, experiment, fields)
        except LogitlabError as error:
            raise LogitlabError(str(error), where=f"{path.name}, scene {number}") from None
        scenes.append(
            Scene(
                fields.get("title", ""),
                fields["caption"],
                fields.get("try", ""),
                experiment,
                screen,
                fields.get("sampler"),
            )
        )
    return tuple(scenes)


def _check(fields: dict[str, Any], placeholders: Collection[str]) -> None:
    for key, value in fields.items():
        if type(value) is not (kind := _KINDS[check_name(key, _KINDS, "scene key")]):
            raise LogitlabError(
                f"{key} must be {({str: 'text', int: 'a whole number', bool: 'true or false'})[kind]}"
            )
    if "caption" not in fields:
        raise LogitlabError("it has no caption")
    for name in PLACEHOLDER.findall(f"{fields['caption']} {fields.get('try', '')}"):
        check_name(name, placeholders, "figure")


def _opened(fields: dict[str, Any], folder: Path, sources: dict[str, Content]) -> tuple[Experiment, Screen]:
    if "prompt" in fields:
        model = ToyModel()
        source = start_text(model, fields["prompt"])
        for at, word in enumerate(fields.get("text", "").split()):
            if at == len(source.positions):
                raise LogitlabError(f"the text goes on with {word!r} after it has ended")
            source = take(model, source, at, token_index(source.positions[at].tokens, word))
        return Experiment(source, len(source.positions) - 1), Screen()
    name = fields.get("source", DEFAULT_SOURCE)
    name = name if name in EXAMPLES else str(folder.absolute() / Path(name).expanduser())
    if name not in sources:
        sources[name] = read_named(name, ReadOptions())
    content = sources[name]
    experiment = opened(content, origin=origin_of(name, ReadOptions()))
    return experiment, opening_screen(content, experiment) if isinstance(content, Saved) else Screen()


def _staged(experiment: Experiment, fields: dict[str, Any]) -> Experiment:
    settings = experiment.settings
    if "engine" in fields:
        settings = settings.with_engine(engine_named(fields["engine"]))
    if "chain" in fields:
        settings = Settings(parse_chain(fields["chain"]), settings.engine)
    for step in parse_chain(fields.get("settings", "")):
        settings = settings.with_step(step)
    if "sampler" in fields:
        check_name(fields["sampler"], [step.name for step in settings.chain], "step")
    experiment = edits.set_draws(
        edits.set_settings(experiment, settings), fields.get("draws", experiment.draws)
    )
    experiment = edits.set_batch(experiment, fields.get("batch", experiment.batch))
    experiment = replace(experiment, seed=check_seed(fields.get("seed", experiment.seed)))
    if "sweep" in fields:
        experiment = edits.set_sweep(experiment, fields["sweep"])
    return experiment


def _screen(screen: Screen, experiment: Experiment, fields: dict[str, Any]) -> Screen:
    if "select" in fields:
        screen = replace(screen, selected=experiment.table.index_named(fields["select"]))
    view = check_name(fields.get("view", screen.view), VIEWS, "view")
    return replace(screen, view=view, **{key: fields[key] for key in ("zoom", "log_scale") if key in fields})
