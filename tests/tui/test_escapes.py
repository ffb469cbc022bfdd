import random

import pyte
import pytest
from rich.color import ColorSystem
from rich.style import Style

from logitlab.tui.render.escapes import shortened

COLOURS = (None, "default", "red", "bright_black", "color(38)", "#010026", "#262830")


def picture(output):
    screen = pyte.Screen(40, 10)
    pyte.Stream(screen).feed(output + "end")
    return [[screen.buffer[y][x] for x in range(40)] for y in range(10)]


@pytest.mark.parametrize("system", [ColorSystem.TRUECOLOR, ColorSystem.EIGHT_BIT, ColorSystem.STANDARD])
def test_shortened_output_paints_the_same_cells(system):
    choose = random.Random(0).choice
    for _ in range(60):
        output = ""
        for _ in range(25):
            flags = {flag: choose((None, None, True)) for flag in ("bold", "underline", "reverse")}
            style = Style(color=choose(COLOURS), bgcolor=choose(COLOURS), **flags)
            output += style.render(choose(("a", "0m", " ")), color_system=system)
            output += choose(("", "", "plain", f"\n\x1b[{choose(range(1, 9))};1H"))
        assert picture(shortened(output)) == picture(output)


def test_a_background_that_stays_is_stated_once():
    output = "\x1b[31;48;2;1;2;3ma\x1b[0m\n\x1b[2;1H\x1b[32;48;2;1;2;3mb\x1b[0m"
    assert shortened(output) == "\x1b[31;48;2;1;2;3ma\n\x1b[2;1H\x1b[32mb\x1b[0m"
