"""Results recorded from transformers, llama.cpp, vLLM and mlx-lm, replayed through the public function."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import logitlab

FILES = sorted((Path(__file__).parents[1] / "data" / "engines").glob("cases*.jsonl"))
CASES = [json.loads(line) for path in FILES for line in path.read_text().splitlines()]


@cache
def bundled(file):
    return logitlab.load("gpt2-" + file.removesuffix(".npy").rpartition("_")[2]).logits


def replayed(case):
    logits = case.get("logits") or bundled(case["logits_file"])
    steps, engine = case["steps"], case["engine"]
    return logitlab.probabilities(logits, steps, engine, case.get("history"), prompt=case.get("prompt"))


@pytest.mark.parametrize("case", [case for case in CASES if not case.get("fragile")])
def test_firm_case(case):
    probs = replayed(case)
    assert np.count_nonzero(probs) == case["kept"]
    for index, prob in case.get("top") or enumerate(case["probs"]):
        assert probs[index] == pytest.approx(prob, abs=2e-5)


@pytest.mark.parametrize("case", [case for case in CASES if case.get("fragile_reason") == "tie"])
def test_a_tie_keeps_the_same_number(case):
    assert np.count_nonzero(replayed(case)) == case["kept"]


def test_all_cases_are_here():
    assert len(CASES) == 496
