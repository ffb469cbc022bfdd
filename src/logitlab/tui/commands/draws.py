"""Temperature and draws."""

from logitlab.tui import actions
from logitlab.tui.commands.command import Command

COMMANDS = (
    Command(
        "cooler",
        "-",
        "Temperature down by 0.05",
        lambda lab: actions.samplers.nudge_named(lab, "temperature", -1),
    ),
    Command(
        "hotter",
        "+ =",
        "Temperature up by 0.05",
        lambda lab: actions.samplers.nudge_named(lab, "temperature", 1),
    ),
    Command(
        "type_temperature", "T", "Type a temperature", lambda lab: actions.samplers.type_temperature(lab)
    ),
    Command("draw_batch", "space", "Draw a batch", lambda lab: actions.drawing.draw(lab)),
    Command("draw_one", "s", "Draw one token", lambda lab: actions.drawing.draw(lab, 1)),
    Command(
        "stream", "p", "Play or pause draws, or the text", lambda lab: actions.drawing.toggle_stream(lab)
    ),
    Command("batch_size", "N", "Set the batch size", lambda lab: actions.drawing.type_batch(lab)),
    Command("clear", "c", "Clear the counts", lambda lab: actions.drawing.clear(lab)),
    Command("new_seed", "R", "Take a new seed", lambda lab: actions.drawing.new_seed(lab)),
    Command("type_seed", "S", "Type a seed", lambda lab: actions.drawing.type_seed(lab)),
    Command(
        "softmax_table", "M", "Softmax table on or off", lambda lab: actions.drawing.toggle_softmax_table(lab)
    ),
    Command(
        "fit_scale", "V", "Fit the bars' scale, or 0 to 100%", lambda lab: actions.drawing.fit_scale(lab)
    ),
    Command("present", "F", "Presenter mode on or off", lambda lab: actions.drawing.toggle_presenting(lab)),
)
