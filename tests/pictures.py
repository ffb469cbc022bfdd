"""Make the README's pictures from the app on a real pty. It needs the DejaVu Sans Mono font."""

import os
import tempfile
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from tests.terminal import LOGITLAB, Terminal

FOLDER = Path(__file__).parents[1] / "docs" / "pictures"
FONTS = [ImageFont.truetype(name, 15) for name in ("DejaVuSansMono.ttf", "DejaVuSansMono-Bold.ttf")]
CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 18, 10
UPRIGHT, SIDEWAYS = "▁▂▃▄▅▆▇█", "▏▎▍▌▋▊▉"
# Keys, and the milliseconds for which the screen after them stays.
DEMO = [
    ("", 1500),
    *[("--", 250)] * 4,
    ("-", 1200),
    *[("+++++", 250)] * 5,
    ("++++", 1200),
    ("N1e5\r ", 1800),
    ("2", 2500),
    ("1\tjjH5", 3000),
    ("1\t", 0),
    ("ogpt2-flat\r", 0),
    ("T0.8\r", 2500),
    ("i\r", 0),
    *[("f", 500)] * 4,
    ("f", 3000),
]


def photograph(terminal):
    assert "working…" not in terminal.text
    screen = terminal.screen
    size = screen.columns * CELL_WIDTH + 2 * MARGIN, screen.lines * CELL_HEIGHT + 2 * MARGIN
    image = Image.new("RGB", size, f"#{screen.buffer[0][0].bg}")
    draw = ImageDraw.Draw(image)
    for y in range(screen.lines):
        for x, cell in screen.buffer[y].items():
            ink, paper = (f"#{each}" for each in ((cell.bg, cell.fg) if cell.reverse else (cell.fg, cell.bg)))
            left, top = MARGIN + x * CELL_WIDTH, MARGIN + y * CELL_HEIGHT
            right, bottom = left + CELL_WIDTH - 1, top + CELL_HEIGHT - 1
            draw.rectangle((left, top, right, bottom), paper)
            # A font's blocks leave seams between cells, so they are filled in as terminals do it.
            if eighths := UPRIGHT.find(cell.data) + 1:
                draw.rectangle((left, bottom + 1 - eighths * CELL_HEIGHT // 8, right, bottom), ink)
            elif eighths := SIDEWAYS.find(cell.data) + 1:
                draw.rectangle((left, top, left + eighths * CELL_WIDTH // 8 - 1, bottom), ink)
            elif cell.data != " ":
                draw.text((left, top), cell.data, ink, FONTS[cell.bold and cell.data.isascii()])
    return image


def main():
    FOLDER.mkdir(exist_ok=True)
    with Terminal(LOGITLAB, "gpt2-flat", "-t", "0.8", "--top-k", "10", size=(140, 34)) as terminal:
        terminal.wait_for("sampling noise", "┤", "collapse")
        terminal.drain(1.0)
        photograph(terminal).save(FOLDER / "screenshot.png", optimize=True)
    frames = []
    with Terminal(LOGITLAB, size=(80, 24)) as terminal:
        terminal.wait_for("sampling noise")
        for keys, milliseconds in DEMO:
            terminal.send(keys)
            terminal.drain(1.0)
            if milliseconds:
                frames.append((photograph(terminal), milliseconds))
    # With one palette for all, a frame is stored as its difference from the last.
    palette = frames[-1][0].quantize(64, Image.Quantize.MAXCOVERAGE)
    first, *rest = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image, _ in frames)
    first.save(
        FOLDER / "demo.gif", save_all=True, append_images=rest, duration=[ms for _, ms in frames], loop=0
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as empty:
        os.environ.update(XDG_CONFIG_HOME=empty, XDG_STATE_HOME=empty)
        main()
