import pytest

from tests.bench.audit_power import FAULTY, HONEST, RAW, RUNS, Scenario, audits, simulate

PROMISED = ("T 0.7 asked, 1 used", "T 0.7 asked, greedy", "T 0.7, hidden top-k 5", "T 1, hidden top-k 5")
PROMISED += tuple(f"T {t}, hidden top-k {k}, 2,000 draws" for t in (0.7, 1) for k in (40, 50))


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_server_mostly_passes(name):
    assert simulate(HONEST[name], 10)["consistent"] >= 0.9


@pytest.mark.parametrize("name", PROMISED)
def test_a_fault_is_mostly_named(name):
    assert simulate(FAULTY[name], 10)["named"] >= 0.9


@pytest.mark.models
@pytest.mark.parametrize("name", HONEST)
def test_false_alarms_and_coverage(name):
    is_plain = not HONEST[name].jitter and "top" not in name
    shares = simulate(HONEST[name], RUNS)
    assert shares["inconsistent"] <= 0.02
    assert 0.92 <= shares["covered"] <= (0.975 if is_plain else 1)


@pytest.mark.models
@pytest.mark.parametrize("name", PROMISED)
def test_power(name):
    assert simulate(FAULTY[name], RUNS)["named"] >= 0.95


@pytest.mark.models
@pytest.mark.parametrize("temperature", [0.7, 1])
def test_the_faults_that_a_pass_names_are_caught(temperature):
    honest = Scenario(f"temperature={temperature}", {"temperature": temperature})
    stated = next(audit.sensitivity for audit in audits(honest, 5) if audit.sensitivity)
    assert 0.7 * temperature < stated.cooler < temperature < stated.hotter < 1.4 * temperature
    assert stated.cut_share < 0.1
    top_k = int((RAW.cumsum() <= 1 - stated.cut_share).sum())
    for fault in ({"temperature": stated.cooler}, {"temperature": stated.hotter}, {"top_k": top_k}):
        assert simulate(Scenario(honest.asked, honest.used | fault), 200)["inconsistent"] >= 0.9
