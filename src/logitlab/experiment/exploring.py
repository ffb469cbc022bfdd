"""The answers that an experiment's text leads to, from the logits stored for it or from its model."""

from dataclasses import dataclass, field, replace
from functools import lru_cache

from logitlab.answering.merged import Node
from logitlab.answering.reweighting import reweighted, reweighted_tree
from logitlab.answering.stored import StoredModel, positions_of
from logitlab.answering.survey import Scope, Survey, survey
from logitlab.core.progress import Progress, silent
from logitlab.errors import LogitlabError
from logitlab.experiment.edits import go_to
from logitlab.experiment.state import Experiment
from logitlab.experiment.table import Table
from logitlab.models import generate
from logitlab.models.base import Model, Prefix
from logitlab.models.generate import prefix_at
from logitlab.models.toy import ToyModel
from logitlab.text.source import Chosen, Position, Source
from logitlab.text.tree import route_of


@dataclass
class _Explored:
    """A cache of what the model said. It is too large to save, and is no part of the undo history."""

    positions: dict[Prefix, Position] = field(default_factory=dict)
    latest: tuple[object, Survey] | None = None  # with its `survey_key`
    times: int = 0


@lru_cache(maxsize=1)
def _explored(identity: object) -> _Explored:
    """Only one text's are kept, which bounds the memory."""
    return _Explored()


def instant_model(source: Source) -> Model | None:
    """The toy answers at once and for nothing, so its tree is always explored."""
    return toy if generate.wrote(toy := ToyModel(), source) else None


def survey_key(experiment: Experiment, at: int, scope: Scope) -> object:
    """Equal for two calls of `survey_from` that give the same result."""
    edits = tuple(experiment.edits_by_route.items())
    times = _explored(experiment.identity).times
    return (
        prefix_at(experiment.source, at),
        experiment.source,
        edits,
        experiment.settings,
        experiment.seed,
        scope,
        times,
    )


def latest_survey(experiment: Experiment) -> Survey | None:
    """The last one of this text, under whatever settings."""
    latest = _explored(experiment.identity).latest
    return latest[1] if latest else None


def survey_from(
    experiment: Experiment, at: int, scope: Scope, progress: Progress = silent, model: Model | None = None
) -> Survey:
    """With a model, it is asked for what is not stored, and its logits are stored for later."""
    explored, source = _explored(experiment.identity), experiment.source
    key = survey_key(experiment, at, scope)
    if (not model or instant_model(source)) and explored.latest and explored.latest[0] == key:
        return explored.latest[1]
    own, toy, prefix = _own_positions(experiment, at), instant_model(source), prefix_at(source, at)
    if prefix not in own:
        raise LogitlabError(
            "no other tokens are listed here, so there is no tree", hint="Ask for top_logprobs"
        )
    known, seed = explored.positions | own, experiment.seed
    settings = go_to(experiment, at).settings  # with a bias's tokens found again in that position's list
    if toy:
        found = survey(StoredModel(toy, known), prefix, settings, scope, seed, progress)
    elif model:
        stored = StoredModel(model, known)
        try:
            found = survey(stored, prefix, settings, scope, seed, progress)
            mass = reweighted(
                stored.stored() | own, prefix, settings, 1, scope.max_tokens, progress
            ).unexplored_mass
        finally:  # what the model said before a failure or a cancellation need not be asked again
            explored.positions = {each: kept for each, kept in stored.stored().items() if each not in own}
            explored.times += 1
        found = replace(found, likeliest=replace(found.likeliest, unexplored_mass=mass))
        key = survey_key(experiment, at, scope)
    else:
        search = reweighted(known, prefix, settings, scope.top, scope.max_tokens, progress)
        found = survey(StoredModel(None, known), prefix, settings, scope, seed, progress, search)
    if key == survey_key(experiment, at, scope):  # or else the model has said more in the meantime
        explored.latest = key, found
    return found


def tree_now(experiment: Experiment, at: int, root: Node) -> Node:
    """A tree of an earlier survey from `at`, with its first branches' probabilities as they are now."""
    known = _explored(experiment.identity).positions | _own_positions(experiment, at)
    stored = StoredModel(instant_model(experiment.source), known)
    return reweighted_tree(stored, prefix_at(experiment.source, at), go_to(experiment, at).settings, root)


def followed(
    experiment: Experiment,
    at: int,
    tokens: tuple[Chosen, ...],
    model: Model | None,
    progress: Progress = silent,
) -> tuple[Source, int]:
    """The text with `tokens` taken from position `at`, and how many were: with no model, those stored."""
    source, start = experiment.source, experiment.source.text_start(at)
    known = _explored(experiment.identity).positions | {
        prefix: replace(position, chosen=None) for prefix, position in positions_of(source, start)
    }
    stored, (prompt, taken) = StoredModel(model, known), prefix_at(source, at)
    for count, chosen in enumerate(tokens):
        assert chosen.index is not None
        if at + count == len(source.positions):  # the text is as long as one may be
            return source, len(tokens)
        is_known = Prefix(prompt, taken + tokens[: count + 1]) in known
        if not (model or is_known or chosen.index in source.positions[at + count].stops):
            return source, count
        source = generate.take(stored, source, at + count, chosen.index, progress)
    return source, len(tokens)


def _own_positions(experiment: Experiment, at: int) -> dict[Prefix, Position]:
    """The text's positions with the user's edits, less added tokens, from which no model can go on."""
    source, start = experiment.source, experiment.source.text_start(at)
    edited = experiment.edits_by_route
    own = dict(positions_of(source, start))
    for prefix, position in own.items():
        if edits := edited.get(route_of(prefix.taken)):
            logits = Table(position, edits).logits_in_play()
            own[prefix] = replace(position, logits=logits[: len(position.tokens)])
    return own
