"""Moving through a tour, into it from the lab, and back. Each move is a step that undo takes back."""

from collections.abc import Sequence
from dataclasses import replace

from logitlab.errors import LogitlabError
from logitlab.tui.actions import Commands
from logitlab.tui.actions.models import load_model
from logitlab.tui.lab import Lab
from logitlab.tui.runtime.store import Tour
from logitlab.tui.scene import Scene

command = Commands("The app")


@command("previous_scene", "[", "Previous scene of a tour", by=-1)
@command("next_scene", "]", "The tour; its next scene", by=1)
def turn(lab: Lab, by: int) -> None:
    store, tour = lab.store, lab.store.tour
    if not tour and by < 0:
        raise LogitlabError("no tour is playing", hint=f"{lab.keys.label('next_scene')} starts one")
    if not tour:
        _enter(lab, Tour(_apart(lab.registry.bundled_tour()), 0, (lab.experiment, lab.screen)))
    elif 0 <= tour.at + by < len(tour.scenes):
        _enter(lab, tour._replace(at=tour.at + by))
    elif tour.lab_before:
        lab.cancel()
        store.turn_to(None, *tour.lab_before)
        store.say("The tour is over, and the lab is as you left it")
    elif by > 0:
        store.say(f"That was the last scene. Every key still works; {lab.keys.label('help')} lists them")


def play(lab: Lab, scenes: Sequence[Scene]) -> None:
    """Begin the app with a tour, which then has no lab to go back to."""
    _enter(lab, Tour(_apart(scenes), 0, None))
    lab.store.forget_steps()


def _apart(scenes: Sequence[Scene]) -> list[Scene]:
    """Two scenes may open one saved experiment, and yet the edits in each are work of their own."""
    return [scene._replace(experiment=replace(scene.experiment, identity=object())) for scene in scenes]


def _enter(lab: Lab, tour: Tour) -> None:
    """A scene with unsaved work in it comes back as it was left, and any other as it was written."""
    store, scene = lab.store, tour.scenes[tour.at]
    left = (work.experiment for work in store.keeping.set_aside)
    experiment = next((each for each in left if each.identity is scene.experiment.identity), scene.experiment)
    lab.cancel()
    store.turn_to(tour, experiment, scene.screen.following(scene.experiment, experiment))
    store.step_name = scene.sampler or "temperature"
    store.last_command = None  # A presenter's footer then shows the scene's keys.

    def stage() -> None:
        store.screen, store.message = scene.screen.following(scene.experiment, store.experiment), None
        store.focus_on_view()
        store.focus = "samplers" if scene.sampler else store.focus

    stage()
    if scene.model:
        load_model(lab, scene.model, scene.prompt, stage)
