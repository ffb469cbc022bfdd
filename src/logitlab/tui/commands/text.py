"""Texts and models."""

from logitlab.tui import actions
from logitlab.tui.commands.command import Command
from logitlab.tui.views import view_named

COMMANDS = (
    Command("previous_position", ",", "Previous position", lambda lab: actions.text.step_position(lab, -1)),
    Command("next_position", ".", "Next position", lambda lab: actions.text.step_position(lab, 1)),
    Command(
        "least_certain", ";", "Next least certain position", lambda lab: actions.text.go_least_certain(lab)
    ),
    Command("model", "m", "Choose a model or server", lambda lab: actions.text.choose_model(lab)),
    Command("prompt", "i", "Type a prompt", lambda lab: actions.text.type_prompt(lab)),
    Command(
        "next_token", "n", "Take a sampled token", lambda lab: actions.text.take_token(lab, forced=False)
    ),
    Command(
        "force_token", "f", "Force the selected token", lambda lab: actions.text.take_token(lab, forced=True)
    ),
    Command("back", "b", "Step back one token", lambda lab: actions.text.back(lab)),
    Command(
        "next_branch", "O", "The text's other branches, in turn", lambda lab: actions.text.next_branch(lab)
    ),
    Command("ask", "A", "Ask it 20 times", lambda lab: view_named("answers").actions["ask"](lab)),
    Command("audit", "", "Audit a server", lambda lab: actions.auditing.open_form(lab)),
)
