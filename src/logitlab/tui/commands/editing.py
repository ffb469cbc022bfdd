"""Edits to tokens and samplers."""

from logitlab.tui import actions
from logitlab.tui.commands.command import Command

COARSE = 10

COMMANDS = (
    Command(
        "decrease",
        "left h",
        "Nudge down",
        lambda lab: actions.tokens.nudge(lab, -1),
        lambda lab: actions.samplers.nudge(lab, -1),
    ),
    Command(
        "increase",
        "right l",
        "Nudge up",
        lambda lab: actions.tokens.nudge(lab, 1),
        lambda lab: actions.samplers.nudge(lab, 1),
    ),
    Command(
        "decrease_more",
        "H",
        "Nudge down ten steps",
        lambda lab: actions.tokens.nudge(lab, -COARSE),
        lambda lab: actions.samplers.nudge(lab, -COARSE),
    ),
    Command(
        "increase_more",
        "L",
        "Nudge up ten steps",
        lambda lab: actions.tokens.nudge(lab, COARSE),
        lambda lab: actions.samplers.nudge(lab, COARSE),
    ),
    Command(
        "type_value",
        "enter",
        "Type a value; a view's options",
        lambda lab: actions.tokens.type_logit(lab),
        lambda lab: actions.samplers.type_value(lab),
    ),
    Command(
        "add",
        "a",
        "Add a token or a sampler",
        lambda lab: actions.tokens.add(lab),
        lambda lab: actions.samplers.add(lab),
    ),
    Command(
        "delete",
        "d",
        "Delete a token or a sampler",
        lambda lab: actions.tokens.delete(lab),
        lambda lab: actions.samplers.delete(lab),
    ),
    Command("rename", "r", "Rename the token", lambda lab: actions.tokens.rename(lab)),
    Command(
        "toggle",
        "x",
        "Ban a token; bypass a sampler",
        lambda lab: actions.tokens.toggle_ban(lab),
        lambda lab: actions.samplers.toggle_bypass(lab),
    ),
    Command("move_up", "K", "Run the sampler earlier", lambda lab: actions.samplers.reorder(lab, -1)),
    Command("move_down", "J", "Run the sampler later", lambda lab: actions.samplers.reorder(lab, 1)),
    Command("engine", "e", "Choose an engine", lambda lab: actions.samplers.choose_engine(lab)),
    Command("history", "Y", "Type the penalties' history", lambda lab: actions.samplers.type_history(lab)),
    Command("undo", "u", "Undo", lambda lab: lab.store.undo()),
    Command("redo", "U", "Redo", lambda lab: lab.store.redo()),
)
