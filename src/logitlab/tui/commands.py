"""What each named command does. Some depend on the panel that has the focus."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from logitlab.experiment.state import VIEWS
from logitlab.tui.actions import drawing, general, moving, options, samplers, tokens
from logitlab.tui.lab import Lab

Action = Callable[[Lab], None]
FAR = 10**9
COARSE = 10


def deferred(module: str, function: str, *fixed: object) -> Callable[..., None]:
    """An action whose module is loaded on first use: readers, models and httpx stay off the first frame."""

    def action(lab: Lab, *more: Any) -> None:
        getattr(import_module(f"logitlab.tui.actions.{module}"), function)(lab, *fixed, *more)

    return action


def _by_focus(on_token: Action, on_sampler: Action, **in_view: Action) -> Action:
    def action(lab: Lab) -> None:
        focus, view = lab.store.focus, lab.experiment.screen.view
        (on_sampler if focus == "samplers" else in_view.get(view, on_token) if focus == "view" else on_token)(
            lab
        )

    return action


def _nudge(steps: int) -> Action:
    return _by_focus(
        partial(tokens.nudge, steps=steps),
        partial(samplers.nudge, steps=steps),
        sweep=lambda lab: samplers.nudge_named(lab, lab.experiment.screen.sweep_over, steps),
    )


def _play(lab: Lab) -> None:
    in_text = lab.experiment.screen.view == "text" and not lab.store.streaming
    (deferred("text", "toggle_writing") if in_text or lab.writing else drawing.toggle_stream)(lab)


def run(lab: Lab, name: str) -> None:
    ACTIONS[name](lab)


ACTIONS: dict[str, Action] = {
    "cooler": partial(samplers.nudge_named, name="temperature", steps=-1),
    "hotter": partial(samplers.nudge_named, name="temperature", steps=1),
    "type_temperature": lambda lab: samplers.type_named(lab, lab.experiment.settings.temperature_name),
    "draw_batch": drawing.draw,
    "draw_one": partial(drawing.draw, count=1),
    "stream": _play,
    "batch_size": drawing.type_batch,
    "clear": drawing.clear,
    "new_seed": drawing.new_seed,
    "type_seed": drawing.type_seed,
    "next_panel": partial(moving.next_panel, by=1),
    "previous_panel": partial(moving.next_panel, by=-1),
    "up": partial(moving.move, by=-1),
    "down": partial(moving.move, by=1),
    "page_up": partial(moving.page, by=-1),
    "page_down": partial(moving.page, by=1),
    "first": partial(moving.move, by=-FAR),
    "last": partial(moving.move, by=FAR),
    "find": moving.find,
    "decrease": _nudge(-1),
    "increase": _nudge(1),
    "decrease_more": _nudge(-COARSE),
    "increase_more": _nudge(COARSE),
    "type_value": _by_focus(
        tokens.type_logit,
        samplers.type_value,
        sweep=options.type_sweep,
        info=options.choose_sides,
        compare=options.choose_sides,
        audit=deferred("auditing", "open_form"),
    ),
    "add": _by_focus(tokens.add, samplers.add),
    "delete": _by_focus(tokens.delete, samplers.delete),
    "rename": tokens.rename,
    "toggle": _by_focus(tokens.toggle_ban, samplers.toggle_bypass),
    "move_up": partial(samplers.reorder, places=-1),
    "move_down": partial(samplers.reorder, places=1),
    "engine": samplers.choose_engine,
    "history": samplers.type_history,
    "undo": lambda lab: lab.store.undo(),
    "redo": lambda lab: lab.store.redo(),
    **{f"view_{name}": partial(moving.show_view, name=name) for name in VIEWS},
    "zoom": partial(moving.flip, choice="zoom"),
    "scale": partial(moving.flip, choice="log_scale"),
    "unit": moving.flip_unit,
    "pin": options.pin,
    "previous_position": deferred("text", "step_position", -1),
    "next_position": deferred("text", "step_position", 1),
    "least_certain": deferred("text", "go_least_certain"),
    "model": deferred("text", "choose_model"),
    "prompt": deferred("text", "type_prompt"),
    "next_token": deferred("text", "take_token", False),
    "force_token": deferred("text", "take_token", True),
    "back": deferred("text", "back"),
    "ask": deferred("text", "ask_many"),
    "audit": deferred("auditing", "open_form"),
    "open": deferred("opening", "choose_source"),
    "save": deferred("saving", "save"),
    "export": deferred("saving", "export"),
    "copy_command": deferred("saving", "copy_command"),
    "open_counts": deferred("opening", "choose_counts"),
    "open_settings": deferred("opening", "choose_settings"),
    "notes": general.show_notes,
    "theme": general.next_theme,
    "previous_scene": partial(general.show_scene, by=-1),
    "next_scene": partial(general.show_scene, by=1),
    "palette": partial(general.palette, run=run),
    "help": general.show_help,
    "cancel": general.cancel,
    "quit": partial(general.quit_app, save=deferred("saving", "save")),
}
