"""Moving through a tour."""

from logitlab.errors import LogitlabError
from logitlab.tui.lab import Lab


def show_scene(lab: Lab, by: int) -> None:
    if not lab.scenes:
        raise LogitlabError("no tour is playing", hint="Start one with: logitlab tour")
    if lab.scene + by == len(lab.scenes):
        return lab.store.say(
            f"That was the last scene. Every key still works; {lab.keys.label('help')} lists them"
        )
    lab.scene = max(lab.scene + by, 0)
    scene, store = lab.scenes[lab.scene], lab.store
    lab.cancel()
    if by:
        store.start_over(scene.experiment, scene.screen)
    store.focus = "samplers" if scene.sampler else "tokens" if scene.screen.view == "draws" else "view"
    store.step_name = scene.sampler or "temperature"
    return None
