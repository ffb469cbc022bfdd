"""Positions, prompts and models."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from logitlab.core.progress import Progress
from logitlab.display.text import editable, typed
from logitlab.errors import LogitlabError
from logitlab.experiment import edits
from logitlab.models import generate, toy
from logitlab.models.base import Model
from logitlab.models.connect import ModelSpec, open_model
from logitlab.text import tree
from logitlab.text.score import MAX_TEXT_TOKENS, by_certainty
from logitlab.text.source import Source
from logitlab.tui.dialogs.questions import Choice, Menu, Prompt
from logitlab.tui.lab import Lab
from logitlab.tui.views import VIEWS, view_named

SUGGESTED = {
    toy.NAME: "built in; tiny and made up",
    "openai-community/gpt2": "local; downloads about 550 MB",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "local; about 270 MB",
}
FIRST_PROMPT = "The meeting has been moved to next"


def step_position(lab: Lab, by: int) -> None:
    count = len(lab.experiment.source.positions)
    if count == 1:
        raise LogitlabError("this source has only one position")
    go_to(lab, min(max(lab.experiment.position + by, 0), count - 1))


def go_to(lab: Lab, position: int) -> None:
    lab.store.look(edits.go_to(lab.experiment, position))


def go_least_certain(lab: Lab) -> None:
    """Pressed again, it goes on to the next."""
    ranked, here = by_certainty(lab.experiment.source), lab.experiment.position
    goes_on = here in ranked and here in (ranked[0], lab.store.last_uncertain)
    place = (ranked.index(here) + 1) % len(ranked) if goes_on else 0
    go_to(lab, ranked[place])
    lab.store.last_uncertain = ranked[place]
    lab.store.say(f"Least certain: {place + 1} of {len(ranked)}")


def _prompt_now(lab: Lab, spec: ModelSpec) -> str:
    source = lab.experiment.source
    prompt = source.positions[source.text_start(lab.experiment.position)].prompt
    if not spec.url and spec.model in (None, toy.NAME):
        return prompt if generate.wrote(toy.ToyModel(), source) else toy.DEFAULT_PROMPT
    return prompt or FIRST_PROMPT


def _begin(lab: Lab, source: Source) -> None:
    started = edits.with_source(lab.experiment, source)
    view = "text" if lab.screen.view == "draws" else lab.screen.view
    screen = lab.screen
    for name in VIEWS:
        screen = view_named(name).for_new_text(screen, source.writer == lab.experiment.source.writer)
    lab.store.edit(started, "prompt", screen=replace(screen, view=view, selected=None))
    lab.store.focus = "view"


def load_model(lab: Lab, spec: ModelSpec, prompt: str | None = None) -> None:
    """A text that this model wrote, say in a reopened experiment, is kept and can go on."""
    current = lab.experiment.source

    def work(progress: Progress) -> tuple[Model, Source | None]:
        model = open_model(spec, progress)
        started = generate.start_text(model, _prompt_now(lab, spec) if prompt is None else prompt, progress)
        # Only now is the name complete, since a server has to be asked which model it runs.
        return model, None if prompt is None and generate.wrote(model, current) else started

    def done(found: tuple[Model, Source | None]) -> None:
        lab.model, lab.model_spec = found[0], spec
        if found[1]:
            _begin(lab, found[1])
        take, type_in = lab.keys.label("next_token"), lab.keys.label("prompt")
        lab.store.say(f"{found[0].name} is ready: {take} takes a token, {type_in} types a prompt")

    if spec.url:
        form = lab.audit_form
        form.url, form.model, form.chat = spec.url, spec.model or "", spec.chat
    lab.tasks.start("Asking the server" if spec.url else f"Loading {spec.model}", work, done)


def choose_model(lab: Lab, take: Callable[[Lab, ModelSpec], None] = load_model, title: str = "Model") -> None:
    def choices(text: str) -> list[Choice]:
        first, _, second = text.strip().partition(" ")
        known = [
            Choice(name, about, partial(take, lab, ModelSpec(name)))
            for name, about in SUGGESTED.items()
            if text.strip().casefold() in name.casefold()
        ]
        if not first or first == toy.NAME:
            return known
        url, name = (first, second.strip() or None) if "://" in first else (None, text.strip())
        return [
            Choice(
                "Complete text",
                "with this server" if url else f"with {name}",
                partial(take, lab, ModelSpec(name, url)),
            ),
            Choice(
                "Chat",
                "the prompt is a user's turn",
                partial(take, lab, ModelSpec(name, url, chat=True)),
            ),
            *known,
        ]

    hint = (
        "Type a Hugging Face name, a folder, or http://host:port/v1 and, after a space, the server's model."
    )
    lab.ask(Menu(title, choices, hint))


def type_prompt(lab: Lab) -> None:
    model = lab.model or toy.ToyModel()

    def accept(text: str) -> None:
        if isinstance(model, toy.ToyModel):  # instant, so an unknown word can be mended in the same prompt
            _begin(lab, generate.start_text(model, typed(text)))
        else:
            lab.tasks.start(
                "Reading the prompt", partial(generate.start_text, model, typed(text)), partial(_begin, lab)
            )

    hint = f"The text that {model.name} continues; \\n is a new line."
    lab.ask(Prompt("Prompt", hint, accept, editable(_prompt_now(lab, lab.model_spec))))


def loaded_writer(lab: Lab) -> Model | None:
    """The model that wrote the text on screen, if it is at hand."""
    at_hand = (lab.model, toy.ToyModel())
    return next((each for each in at_hand if each and generate.wrote(each, lab.experiment.source)), None)


def writing_model(lab: Lab) -> Model:
    """The model that can continue the text on screen."""
    if model := loaded_writer(lab):
        return model
    if writer := lab.experiment.source.writer:
        raise LogitlabError(
            f"this text is from {writer.name}{' in a chat' if writer.chat else ''}, which is not loaded",
            hint=f"{lab.keys.label('model')} chooses it, and the text is kept",
        )
    keys = lab.keys
    raise LogitlabError(
        f"these logits are not from a text of {lab.model.name}"
        if lab.model
        else "no model is loaded that can continue these logits",
        hint=f"{keys.label('prompt')} types a prompt; {keys.label('model')} chooses a model",
    )


def _in_full(lab: Lab) -> None:
    """An example lists only some of the toy's words, so a text that goes on from it starts with them all."""
    first, *rest = lab.experiment.source.positions
    if isinstance(model := writing_model(lab), toy.ToyModel) and not (rest or lab.store.unsaved):
        whole = generate.start_text(model, first.prompt)
        if len(first.tokens) < len(whole.positions[0].tokens):
            selected = lab.analysis.table.token(lab.selected)
            _begin(lab, whole)
            lab.store.show(selected=lab.analysis.table.index_named(selected))


def _take(lab: Lab, forced: bool) -> None:
    _in_full(lab)
    model, experiment = writing_model(lab), lab.experiment
    source, at = experiment.source, experiment.position
    if not forced and generate.is_finished(source) and at == len(source.positions) - 1:
        lab.writing = False
        end = f"reached the limit of {MAX_TEXT_TOKENS} tokens" if at + 1 >= MAX_TEXT_TOKENS else "ended"
        return lab.store.say(f"The text has {end}. {lab.keys.label('back')} steps back")
    index = lab.selected if forced else generate.sample_next(lab.analysis.theory, experiment.seed, at)
    if index >= len(source.positions[at].tokens):
        raise LogitlabError("the model does not know a token that you added, so it cannot go on from it")

    def done(longer: Source) -> None:
        if lab.experiment.source is source:
            lab.store.edit(
                edits.with_text(lab.experiment, longer),
                "take a token",
                "write" if lab.writing else None,
            )
            if tree.lost_a_branch(source, longer):
                lab.store.say("To stay within memory, the branch left longest ago was dropped", "warning")
            if lab.writing:
                lab.tasks.when_free(partial(_keep_writing, lab))

    return lab.tasks.start("Asking the model", partial(generate.take, model, source, at, index), done)


def _keep_writing(lab: Lab) -> None:
    if lab.writing:
        _take(lab, forced=False)


def take_token(lab: Lab, forced: bool) -> None:
    lab.tasks.when_free(partial(_take, lab, forced))


def toggle_writing(lab: Lab) -> None:
    lab.writing = not lab.writing
    lab.tasks.when_free(partial(_keep_writing, lab))


def back(lab: Lab) -> None:
    def step() -> None:
        if not lab.experiment.source.writer:
            writing_model(lab)  # says what to do
        shorter = generate.step_back(lab.experiment.source)
        if shorter is lab.experiment.source:
            return lab.store.say("This is the start of the text")
        return lab.store.edit(edits.with_text(lab.experiment, shorter), "step back")

    lab.writing = False
    lab.tasks.when_free(step)


def next_branch(lab: Lab) -> None:
    if not lab.experiment.source.branches:
        force, step_back = lab.keys.label("force_token"), lab.keys.label("back")
        raise LogitlabError(
            "this text has one branch", hint=f"{step_back} steps back, and {force} forces another token"
        )
    lab.writing = False
    lab.tasks.when_free(lambda: go_to_branch(lab, tree.next_branch(lab.experiment.source)))


def go_to_branch(lab: Lab, source: Source) -> None:
    lab.store.edit(edits.with_text(lab.experiment, source), "change branch")
    branches = tree.in_order(source)
    lab.store.say(f"Branch {branches.index(source.positions) + 1} of {len(branches)}")
