import pytest

from tests.bench.audit_power import FAULTY, HONEST, RUNS, simulate

PROMISED = ("T 0.7 asked, 1 used", "T 0.7 asked, greedy", "T 0.7, hidden top-k 5", "T 1, hidden top-k 5")


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_server_mostly_passes(name):
    assert simulate(HONEST[name], 20)["consistent"] >= 0.9


@pytest.mark.parametrize("name", PROMISED)
def test_a_fault_is_mostly_named(name):
    assert simulate(FAULTY[name], 10)["named"] >= 0.9


@pytest.mark.models
@pytest.mark.parametrize("name", HONEST)
def test_false_alarms_and_coverage(name):
    is_plain = not HONEST[name].jitter and "top" not in name
    shares = simulate(HONEST[name], RUNS if is_plain else 500)
    assert shares["inconsistent"] <= 0.02
    assert 0.93 <= shares["covered"] <= (0.97 if is_plain else 1)


@pytest.mark.models
@pytest.mark.parametrize("name", PROMISED)
def test_power(name):
    assert simulate(FAULTY[name], 500)["named"] >= 0.95
