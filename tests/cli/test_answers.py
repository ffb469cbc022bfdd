import csv
import io
from pathlib import PurePath

import numpy as np
import pytest

from tests.servers.mock import MockServer

CAT = ("answers --model toy --prompt", PurePath("the cat"))


def test_the_toys_likeliest_answer(cli):
    found = cli(*CAT, "--top 3 -n 1000 --format json").json
    first = found["answers"][0]
    assert (first["text"], first["theory"], first["ended"]) == (
        " sat on the mat.",
        pytest.approx(0.1638),
        True,
    )
    assert first["measured"] == first["count"] / 1000 == pytest.approx(0.1638, abs=first["noise"] * 1.5)
    assert found["covered"] == pytest.approx(sum(each["theory"] for each in found["answers"]))
    assert found["stats"]["distinct"] == 3 + len(found["other_answers"])
    assert found["stats"]["p_value"] > 0.01


def test_greedy_has_one_answer(cli):
    outcome = cli(*CAT, "-t 0")
    assert "The samplers allow only 1 answer." in outcome.out
    assert "Every run gave the same answer." in outcome.out


def test_a_bias_names_its_token(cli):
    found = cli(*CAT, "--logit-bias sat=-inf --logit-bias warm=-inf -n 0 --format json").json
    assert (found["answers"][0]["text"], found["answers"][0]["measured"]) == (" mat was soft.", None)


def test_a_search_out_of_budget_says_so(cli):
    outcome = cli(*CAT, "--budget 2 --top 2 -t 3")
    assert "The search ran out of budget" in outcome.out
    assert "search is exact" not in outcome.out
    assert "--budget" in outcome.err


def test_markdown_has_the_prompt_the_settings_the_answers_and_the_tree(cli):
    text = cli(*CAT, "--top 4 -t 0.7 --format markdown").out
    for part in ('"the cat"', "temperature 0.70", "sat on the mat. |", "├ sat", "└ "):
        assert part in text
    assert cli(*CAT, "--ascii").out.isascii()


def test_a_servers_answers_are_whole_conditional_and_safe(cli):
    tokens = ("=cmd \x1b[31m" + "x" * 30, " b", " c")
    with MockServer(tokens=tokens, probs=lambda _: np.array([0.6, 0.2, 0.2]), most_logprobs=2) as server:
        flags = f"answers --url {server.url} --prompt Hi --top 2 --max-tokens 3 -n 20"
        found, table, sheet = cli(flags, "--format json"), cli(flags), cli(flags, "--format csv")
        biased = cli(flags, "--logit-bias b=1")
    assert found.json["conditional"] and "first token only" in biased.err
    assert found.json["answers"][0]["theory"] > 0.6**3 * 1.2
    assert "conditional" in found.err
    assert tokens[0].replace("\x1b", "\\x1b") * 3 in table.out
    assert not next(csv.DictReader(io.StringIO(sheet.out)))["text"].startswith("=")


@pytest.mark.parametrize("flags", ["--top 0", "--top 1e9", "--max-tokens 257", "-n -1", "--budget x"])
def test_sizes_out_of_range_are_refused(cli, flags):
    outcome = cli(*CAT, flags)
    assert (outcome.code, flags.split()[0] in outcome.err) == (2, True)
