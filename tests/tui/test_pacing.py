import pytest

from logitlab.tui.runtime.pacing import Pace


def paint_times(presses):
    """When each key is painted, if one that comes while a paint waits shares it."""
    pace, painted = Pace(), []
    for now in presses:
        if not painted or now > painted[-1]:
            painted.append(now + pace.wait(now))
            pace.wait(painted[-1])
            pace.painted()
    return painted


def test_single_keys_and_a_short_burst_paint_at_once():
    presses = [1, 1.5, 2, 2.01, 2.02]
    assert paint_times(presses) == presses


def test_a_held_key_paints_ten_times_a_second_and_its_last_press_shows():
    presses = [1 + count / 30 for count in range(300)]
    painted = paint_times(presses)
    assert len(painted) == pytest.approx(100, abs=4)
    assert 0 <= painted[-1] - presses[-1] <= 0.1
