from unittest.mock import Mock

import pytest

from logitlab.tui.runtime import figures
from logitlab.tui.runtime.figures import Figures


@pytest.fixture
def clock(monkeypatch):
    fake = Mock(seconds=0.0)
    fake.thread_time = fake.monotonic = lambda: fake.seconds
    monkeypatch.setattr(figures, "time", fake)
    return fake


def test_a_light_figure_is_done_in_the_paint_until_it_grows_heavy(clock):
    def taking(steps):
        def compute(progress):
            for _ in range(steps):
                clock.seconds += 0.001
                progress("")
            return steps

        return compute

    store = Figures(Mock(run=lambda work, done: done(work)))

    def paint(steps):
        found = store.get("curve", steps, taking(steps))
        store.end_paint()
        return found

    assert paint(2) is None  # its cost is not known yet
    store.start()
    assert (paint(2), paint(3)) == (2, 3) and not store.waiting
    before = clock.seconds
    assert paint(5000) is None and clock.seconds - before < 0.03
    store.start()
    assert paint(5000) == 5000 and paint(4) is None
