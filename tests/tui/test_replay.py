"""A replayed answer on the strip."""

import json

from logitlab.experiment.saved import save_experiment
from tests.audit.test_replay import pair
from tests.tui.driver import running


async def test_a_pasted_reply_shows_each_real_draw_and_keeps_them_when_saved(tmp_path):
    async with running() as app:
        await app.paste(json.dumps(pair("other_temperature")))
        assert app.row("replayed, 15 of 24") and app.row("The server's draw") and app.row("a match")
        await app.press("..")
        assert app.row('lands on "␣start"') and app.row('"␣learn", not what these shares draw')
        await app.press("++++++++")
        assert app.row('lands on "␣learn"') and app.row("a match")
        save_experiment(app.experiment, tmp_path / "saved.json")
    async with running(tmp_path / "saved.json") as app:
        assert app.row('lands on "␣learn"')
        await app.press("1", "space")
        assert app.row("One draw")


async def test_xtcs_coin_falls_as_it_did_on_the_server(tmp_path):
    (path := tmp_path / "reply.json").write_text(json.dumps(pair("xtc")))
    async with running(path, size=(120, 36)) as app:
        numbered = [each.chosen.random_number is not None for each in app.experiment.source.positions]
        assert sum(numbered) > 12
        for has_number in numbered[:8]:
            assert app.row("a match" if has_number else "no random number is needed")
            await app.press(".")


async def test_a_reply_that_cannot_be_replayed_opens_as_any_other_and_says_why():
    async with running("-t 1.3") as app:
        await app.paste(json.dumps(pair("usual", seed=-1)))
        assert app.row("not replayed") and "server's draw" not in app.text
        assert app.experiment.settings.temperature == 1.3


def test_other_commands_do_not_take_a_replys_settings(cli, tmp_path):
    (both := tmp_path / "both.json").write_text(json.dumps(pair("usual")))
    (alone := tmp_path / "alone.json").write_text(json.dumps(pair("usual")["reply"]))
    assert cli("show --format json", both).json["tokens"] == cli("show --format json", alone).json["tokens"]
