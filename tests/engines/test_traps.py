import numpy as np
import pytest

from logitlab.text.source import Chosen, Position, Source, index_names
from tests.captures import capture_bytes


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--engine llama.cpp --mirostat-2 5", "silently drops top-k, top-p, min-p"),
        ("--engine llama.cpp --adaptive-p 0.3", "only if samplers lists adaptive_p"),
        ("--engine sglang --top-k 3 --top-p 0.8", "cuts are joint"),
        ("--engine koboldcpp --mirostat-2 5", "from one request to the next"),
    ],
)
def test_a_trap_is_named_where_it_bites_and_not_before(cli, flags, words):
    assert words in cli("show", flags).err
    assert words not in cli("show", *flags.split()[:-2]).err


def test_sglangs_top_p_measures_what_top_k_removed_too(cli):
    # The top three hold 36.5%, 27.0% and 14.8%: two pass 0.75 of their own sum, but not of all.
    rows = cli("compare --top-k 3 --top-p 0.75 --engines vllm,sglang --format json").json["engines"]
    assert [row["kept"] for row in rows] == [2, 3]


def test_compare_keeps_four_engines_and_gives_eight_a_grid(cli):
    assert len(cli("compare --format json").json["engines"]) == 4
    assert len(cli("compare --engines all --format json").json["pairs"]) == 28
    lines = cli("compare -t 2 --top-p 0.9 --engines all").out.splitlines()
    assert len(lines) < 32
    assert next(line for line in lines if line.startswith("3 vllm")).split()[2:] == ["0%", "16.4%"]


def test_typical_after_a_ban_is_named_unless_top_k_removes_the_ban(cli):
    flags = ("show", "--engine", "llama.cpp", "--typical-p", "0.9", "--logit-bias", "the=-inf")
    assert "arbitrarily" in cli(*flags, "--top-k", "0").err
    assert "arbitrarily" not in cli(*flags, "--top-k", "3").err


def test_koboldcpps_fixed_cut_counts_and_is_named_with_every_sampler_off(cli, tmp_path):
    flags = "--engine koboldcpp --chain temperature=1"
    tokens = index_names(8000)
    taken = Position(tokens, np.zeros(len(tokens)), chosen=Chosen("0", 0))
    (path := tmp_path / "flat.npz").write_bytes(capture_bytes(Source("flat", (taken,))))
    assert "top-k 3000 (fixed in koboldcpp; kept 3,000, removed 62.5%)" in cli("show", path, flags).out
    scored = cli("score", path, flags, "--format json").json
    assert (scored["perplexity"], scored["raw_perplexity"]) == pytest.approx((3000, 8000))
