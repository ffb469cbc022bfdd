import json

import numpy as np
import pytest

from logitlab.text import tree
from tests.servers.mock import MockServer, error
from tests.tui.driver import running


def words(app):
    return " ".join(each.chosen.token for each in app.experiment.source.positions if each.chosen)


async def one_by_one(app, keys):
    for key in keys:
        await app.press(key)


async def test_the_tree_merges_beginnings_and_follows_the_temperature():
    async with running("the-cat --view answers") as app:
        await app.press("v")
        assert app.row("sat", "70.0%") and app.row("mat.", "16.4%") and app.row("Runs most often part")
        await app.press("T", "0.5", "enter")
        assert app.row("sat", "91.6%")
        await app.press("T", "0", "enter")
        assert app.row("sat on the mat. 100% 100")


async def test_ask_it_twenty_times_opens_on_the_answers_from_this_position():
    async with running("--model toy") as app:
        await one_by_one(app, ["f", "A", "enter"])
        assert app.row("20 runs gave", "different answers") and app.row("│ the cat sat chance")
        assert app.row("× on the mat.", "23.4%")
        await app.press("v")
        assert app.row("the cat sat", "100% 20")
        assert app.row("mat.", "23.4%") and app.row("Two runs agree")


@pytest.mark.parametrize(
    ("keys", "text", "next_row"), [("jj", "sat on", "the 80.0%"), ("l", "sat", "on 65.0%")]
)
async def test_enter_on_a_node_makes_it_the_table(keys, text, next_row):
    async with running("--model toy") as app:
        await app.press("8v", keys, "enter")
        assert words(app) == text and app.row(*next_row.split())
        await app.press("8")
        assert app.row("sat", "70.0%")


async def test_an_edit_reweights_the_tree():
    async with running("--model toy") as app:
        await app.press("x", "8v")
        assert app.row("mat", "66.7%") and " sat on" not in app.text


async def test_one_more_run_is_followed_and_the_runs_can_be_cleared():
    async with running("the-cat --view answers") as app:
        await one_by_one(app, "vcs")
        assert app.row("1 run seed") and app.row("▸", " 1 ")
        await one_by_one(app, ["space", "v", "s"])
        assert app.row("102 runs seed") and app.row(
            f'Run 102 wrote "{app.row("▸").split("× ")[1].split(".")[0]}."'
        )


async def test_a_servers_tree_is_reweighted_with_no_request_and_owns_up_to_the_rest():
    with MockServer(tokens=(" a", " b", " c"), probs=lambda _: np.array([0.9, 0.07, 0.03])) as server:
        async with running(f"--url {server.url} --prompt Hi -t 0.3") as app:
            await app.press("A", "20 x 4", "enter")
            await app.press("v")
            asked = len(server.requests)
            await app.press("T", "3", "enter")
            assert app.row("Not explored:", "of 20 runs") and len(server.requests) == asked
            server.fault = lambda body, drawn: error(401, "no")
            await app.press("space")
            assert app.row("LOGITLAB_API_KEY")
            server.fault = lambda body, drawn: None
            await app.press("space")
            assert "of 20 runs" not in app.text


async def test_a_servers_tree_follows_the_temperature():
    with MockServer(tokens=(" a", " b"), probs=lambda _: np.array([0.75, 0.25])) as server:
        async with running(f"--url {server.url} --prompt Hi") as app:
            await app.press("A", "20 x 2", "enter")
            await one_by_one(app, ["v", "T", "0.5", "enter"])
            assert all(app.row(f" {share} ") for share in ("90.0%", "81.0%", "9.0%", "1.0%"))


@pytest.mark.parametrize(("flags", "is_said"), [("--presence-penalty 1", True), ("", False)])
async def test_the_tree_says_when_it_leaves_out_a_typed_history(flags, is_said):
    async with running(f"the-cat --view answers --history sat {flags}") as app:
        assert ("typed history is left out" in app.text) == is_said
        await app.press("v")
        assert app.row("sat", "70.0%") and ("typed history is left out" in app.text) == is_said
        await app.press("6")
        assert ("typed history is left out" in app.text) == is_said


async def test_the_text_shows_a_repetition_penalty_on_logprobs_as_not_run_once_it_would_act():
    with MockServer(tokens=(" a", " b"), probs=lambda _: np.array([0.9, 0.1])) as server:
        async with running(f"--url {server.url} --prompt Hi --repetition-penalty 1.3") as app:
            await app.press("f")
            assert "penalty is not run" not in app.text
            await app.press("f")
            assert app.row("The repetition penalty is not run")
    async with running("--model toy --repetition-penalty 1.3") as app:
        await app.press("ff")
        assert app.row("Perplexity") and "penalty is not run" not in app.text


async def test_what_a_server_said_before_it_failed_is_not_asked_again():
    with MockServer(tokens=(" a", " b"), probs=lambda _: np.array([0.7, 0.3])) as server:
        async with running(f"--url {server.url} --prompt Hi") as app:
            server.requests.clear()
            server.fault = lambda body, drawn: error(401, "no") if len(server.requests) == 5 else None
            await one_by_one(app, ["A", "9 x 4", "enter", "A", "9 x 4", "enter"])
            assert app.row("9 runs gave") and app.row("of up to 4 tokens")
    prompts = [body["prompt"] for body in server.bodies]
    assert len(prompts) == len(set(prompts)) + 1


async def test_a_long_answer_is_read_whole():
    with MockServer(tokens=(" abcdefghi", " z"), probs=lambda _: np.array([0.9, 0.1])) as server:
        async with running(f"--url {server.url} --prompt Hi -t 0") as app:
            await app.press("A", "2 x 12", "enter")
            assert app.text.count("abcdefghi") == 24
            await one_by_one(app, ["A", "1 x 70", "enter", "r"])
            assert app.row("An answer with a chance of 100%") and app.text.count(" abcdefghi") >= 70


async def test_branches_and_their_edits_outlive_switching_and_saving(tmp_path):
    async with running("--model toy") as app:
        await one_by_one(app, "ffjxbbjf")
        assert words(app) == "mat" and app.row("branch 2 of 2") and app.row("other branch", "sat on")
        await app.press("w", str(tmp_path / "a.json"), "enter")
    async with running(tmp_path / "a.json") as app:
        await app.press("O")
        assert words(app) == "sat on" and app.row("the", "100%")
        await app.press("O", "f")
        assert words(app) == "mat was" and len(tree.in_order(app.experiment.source)) == 2


async def test_a_saved_text_goes_on_only_with_its_own_model(tmp_path):
    with MockServer() as server:
        async with running(f"--url {server.url} --prompt Hi") as app:
            await one_by_one(app, ["f", "w", str(tmp_path / "a.json"), "enter"])
        async with running(tmp_path / "a.json") as app:
            await app.press("f")
            assert app.row("this text is from mock")
            await one_by_one(app, ["m", server.url, "enter", "f"])
            assert words(app) == " w0  w0"


async def test_the_least_certain_key_goes_on():
    async with running("--model toy") as app:
        await app.press("fffff")
        visited = []
        for _ in range(6):
            await app.press(";", "+")
            visited.append(app.experiment.position)
        assert visited == [3, 1, 0, 4, 2, 3]


async def test_the_chain_rule_is_a_product():
    async with running("--model toy") as app:
        await app.press("fff")
        assert app.row("70.0% sat × 65.0% on × 80.0% the = 36.4%")
        await app.press(",,")
        assert app.row("70.0% sat × 65.0% on = 45.5%")


async def test_the_text_shows_a_samplers_state():
    async with running("--model toy --mirostat-2 3") as app:
        await app.press("ff")
        assert app.row("sat", "6.00") and app.row("Carried into this position", "mu")


async def test_a_loop_shows_its_chances_and_cures():
    with MockServer(tokens=(" a", " b"), probs=lambda _: np.array([0.9, 0.1])) as server:
        async with running(f"--url {server.url} --prompt Hi") as app:
            await app.press("ffffff")
            assert app.row("Loop:", "3 times") and app.row("81.0%, 81.0%, 81.0%")
            assert app.row("under a half", "temperature 2.5")


@pytest.mark.parametrize("view", ["6", "8"])
async def test_an_export_is_small_and_holds_the_tree(view, tmp_path):
    async with running("--model toy") as app:
        await one_by_one(app, "ffbjf")
        await app.press(view, "w", str(tmp_path / "a.md"), "enter")
        await app.press("W", "down", "enter", str(tmp_path / "a.json"), "enter")
    shared, data = (tmp_path / "a.md").read_text(), json.loads((tmp_path / "a.json").read_text())
    assert all(part in shared for part in ('"the cat"', "temperature 1.00", "├ on", "sat down"))
    assert (data["prompt"], data["tree"]["children"][0]["theory"]) == ("the cat", pytest.approx(0.7))
    if view == "6":
        assert [each["token"] for each in data["tokens"][0]["alternatives"]][:2] == ["sat", "mat"]


async def test_safe_values_are_searched_for_once_the_user_turns_to_the_samplers():
    async with running("--model toy -t 0.9 --min-p 0.1", size=(120, 40)) as app:
        await one_by_one(app, ["j", "f", "f"])
        assert app.row("This exact text comes out") and "It keeps 90%" not in app.text
        await app.press("tab", "tab")
        assert app.row("It keeps 90% of its chance")


async def test_the_text_blames_the_step_that_costs_it_most_as_a_sampler_turns():
    async with running("--model toy -t 0.9 --min-p 0.1") as app:
        await one_by_one(app, ["j", "f", "f"])
        assert app.row("This exact text comes out") and "never" not in app.text
        await app.press("tab", "G", "enter", "0.3", "enter")
        assert app.row("can never write this text", "min-p cuts mat at position 0")
        await app.press("shift+tab", "z")
        assert "min-p up to 0.24" in " ".join(app.text.replace("│", "").split())
