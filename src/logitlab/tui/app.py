"""The Textual app: events in, paints out. What the keys do is in `actions`."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from rich.console import RenderableType
from textual import events
from textual.app import App, ComposeResult
from textual.driver import Driver
from textual.filter import LineFilter, NoColor
from textual.screen import Screen

from logitlab.display.text import editable
from logitlab.errors import LogitlabError
from logitlab.tui.actions import drawing, opening
from logitlab.tui.config import Config
from logitlab.tui.keys import NAMED_KEYS
from logitlab.tui.lab import Lab, Registry
from logitlab.tui.painter import NAMES, Painter
from logitlab.tui.questions import Form, Prompt
from logitlab.tui.render.canvas import Canvas
from logitlab.tui.render.escapes import with_short_escapes
from logitlab.tui.render.filters import SevenBit
from logitlab.tui.render.lines import Line
from logitlab.tui.render.updates import trim
from logitlab.tui.runtime.figures import Figures
from logitlab.tui.runtime.pacing import Pace
from logitlab.tui.runtime.store import PANELS, Store
from logitlab.tui.runtime.tasks import Workers
from logitlab.tui.targets import target_at

if TYPE_CHECKING:
    from logitlab.tui.dialogs import Dialog

WHEEL_ROWS = 3
KEEP_SECONDS = 2.0  # from a change of unsaved work to its write


class LogitLab(App[None], inherit_bindings=False):
    TITLE = "logitlab"
    ENABLE_COMMAND_PALETTE = False  # the app's own palette is built from its list of commands
    CSS = "Screen { overflow: hidden hidden; }"

    def __init__(
        self, registry: Registry, store: Store, config: Config, begin: Callable[[Lab], None]
    ) -> None:
        super().__init__()
        self._background = workers = Workers(self.on_main)
        self.lab = Lab(self, workers, registry, store, config)
        self.figures = Figures(workers)
        self.painter = Painter(self.lab, self.figures, self.no_color)
        self._begin = begin
        self._canvases = {name: Canvas(name, self._pointed) for name in NAMES}
        self._dialog: Dialog | None = None
        self._pace = Pace()
        self._waits: dict[str, asyncio.TimerHandle] = {}
        self._last_filters = [NoColor()] * self.no_color + [SevenBit()] * config.ascii_only

    def get_driver_class(self) -> type[Driver]:
        return with_short_escapes(super().get_driver_class())

    def _display(self, screen: Screen[Any], renderable: RenderableType | None) -> None:
        trim(renderable)
        super()._display(screen, renderable)

    def get_line_filters(self) -> Sequence[LineFilter]:
        return self._last_filters

    def compose(self) -> ComposeResult:
        yield from self._canvases.values()

    def on_mount(self) -> None:
        self.lab.do(partial(self._begin, self.lab))

    def on_unmount(self) -> None:
        self.figures.stop()
        self.lab.cancel()
        for wait in self._waits.values():
            wait.cancel()

    @property
    def is_settled(self) -> bool:
        """Whether all that was asked for is on screen."""
        shown = self._dialog.question if self._dialog else None
        return (
            not (self.lab.tasks.busy or self.figures.waiting or "paint" in self._waits)
            and shown is self.lab.question
        )

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste):
            await self._sync_dialog()
            await (self._key(event) if isinstance(event, events.Key) else self._paste(event.text))
            await self._sync_dialog()
        else:
            await super().on_event(event)

    async def _key(self, event: events.Key) -> None:
        lab, dialog = self.lab, self._dialog
        if dialog and (event.key == "escape" or (event.key == "ctrl+c" and not dialog.choice_for("\x03"))):
            dialog.answer(partial(lab.run, "quit") if event.key == "ctrl+c" else lambda: None)
        elif dialog:
            await dialog.press(event)
        elif name := lab.keys.command(event.key, event.character):
            lab.store.message, lab.store.last_command = None, name
            lab.store.last_key = NAMED_KEYS.get(event.key) or event.character or event.key
            self.painter.places(*self.size)  # Keys can outrun paints, and the layout settles the focus.
            lab.do(partial(lab.run, name))

    async def _paste(self, text: str) -> None:
        is_search = self._dialog and self._dialog.line and len(text.strip().splitlines()) <= 1
        if self._dialog and (is_search or isinstance(self.lab.question, Form | Prompt)):
            self._dialog.type_in(editable(text.replace("\r\n", "\n").replace("\r", "\n").strip("\n")))
        else:
            self.lab.question = self.lab.store.message = None
            self.lab.do(partial(opening.paste, self.lab, text))

    def _pointed(self, panel: str, event: events.MouseEvent, line: Line) -> None:
        """A click focuses a panel and presses what is under it, and the wheel moves the cursor."""
        lab, found = self.lab, target_at(line, event.x)
        is_wheel = isinstance(event, events.MouseScrollDown | events.MouseScrollUp)
        is_drag = isinstance(event, events.MouseMove) and event.button == 1 and found and found[0].drags
        if not (is_wheel or is_drag or isinstance(event, events.MouseDown)):
            return

        def act() -> None:
            lab.store.message, lab.store.focus = None, panel if panel in PANELS else lab.store.focus
            if is_wheel and lab.store.focus == panel:
                for _ in range(1 if panel == "samplers" else WHEEL_ROWS):
                    lab.run("down" if isinstance(event, events.MouseScrollDown) else "up")
            elif found and not is_wheel:
                found[0].press(lab, found[1])

        lab.do(act)

    def on_resize(self) -> None:
        self._after("paint", 0, self._paint)

    def _post(self, work: Callable[[], None]) -> None:
        """Queue work behind the keys that have already come. Any thread may call this."""

        async def in_turn() -> None:
            work()
            await self._sync_dialog()

        self.call_later(in_turn)

    def _after(self, name: str, delay: float, work: Callable[[], None]) -> None:
        """Run work later, in place of any that waits under the same name."""

        def due() -> None:
            if self._waits.get(name) is handle:
                del self._waits[name]
                work()

        if name in self._waits:
            self._waits[name].cancel()
        self._waits[name] = handle = asyncio.get_running_loop().call_later(delay, self._post, due)

    def _paint(self) -> None:
        started = time.monotonic()
        self._pace.painted()
        panels = self.painter.panels(*self.size)
        for name, canvas in self._canvases.items():
            canvas.place(panels[name][0] if name in panels else None)
            if name in panels:
                canvas.show(panels[name][1], self.lab.theme)
        self.figures.end_paint()
        if self.figures.waiting:
            self.screen.call_after_refresh(self.figures.start)
        elif self.lab.store.streaming and "stream" not in self._waits:
            # Most of the time stays free for keys, however slow a tick has become.
            pause = max(drawing.stream_pause(self.lab), 3 * (time.monotonic() - started))
            self._after("stream", pause, self._stream)

    def _stream(self) -> None:
        if self.lab.store.streaming:
            self.lab.do(partial(drawing.stream_tick, self.lab))

    def _keep_work(self) -> None:
        lab = self.lab

        def done(result: Callable[[], None]) -> None:
            try:
                result()
            except LogitlabError as error:  # It is tried again, and so said again, until it succeeds.
                if not lab.store.message:
                    lab.store.say(
                        f"Your work is not backed up, so save it: {error.where}: {error.what}", "warning"
                    )

        self.lab.keeper.wanted = self.lab.store.unsaved_work
        self._background.run(self.lab.keeper.write, done)

    def keep_for_next_time(self) -> None:
        """For an end that the user did not ask for. After they have quit, it does nothing."""
        with suppress(LogitlabError):  # nobody is left to hear of it
            self.lab.keeper.finish(self.lab.store.unsaved_work)

    async def _sync_dialog(self) -> None:
        wanted = self.lab.question
        if self._dialog and self._dialog.question is not wanted:
            self._dialog = None
            await self.pop_screen()
        if wanted and not self._dialog:
            from logitlab.tui.dialogs import dialog_for

            # Panels bring their own colours, so only dialogs need Textual's theme.
            self.register_theme(theme := self.lab.theme.for_textual())
            self.theme = theme.name
            self._dialog = dialog_for(self.lab, wanted)
            await self.push_screen(self._dialog)

    # What commands need of the terminal.

    def changed(self) -> None:
        if "keep" not in self._waits and self.lab.keeper.is_behind(self.lab.store.unsaved_work):
            self._after("keep", KEEP_SECONDS, self._keep_work)
        if "paint" in self._waits:
            return
        # Behind a queue of keys or progress reports, one paint at its end serves them all.
        wait = self._pace.wait(time.monotonic())
        if wait or self.message_queue_size or self.lab.question or self._dialog:
            self._after("paint", wait, self._paint)
        else:
            self._paint()

    def on_main(self, work: Callable[[], None]) -> None:
        with suppress(RuntimeError):  # the loop has closed, and nobody waits for this any more
            self._post(partial(self.lab.do, work))

    def is_shown(self, panel: str) -> bool:
        return panel in self.painter.places(*self.size)

    def page_rows(self) -> int:
        return self.painter.page_rows(*self.size)

    def picture(self) -> str:
        from logitlab.tui.render.svg import screen_svg

        return screen_svg([*self.painter.panels(*self.size).values()], self.size, self.lab.theme)
