import threading

from logitlab.audit import audit_record
from tests.servers import recorded
from tests.servers.mock import MockServer
from tests.tui.driver import running


async def test_an_audit_fills_the_table_and_is_saved(tmp_path):
    with MockServer(sampler=lambda asked: asked | {"temperature": 1}) as server:
        async with running("-t 0.7") as app:
            await app.press("7", "enter", server.url, "enter")
            assert app.row("79 requests for 1,000")
            await app.press("enter")
            assert app.row("nconsistent") and app.row("from the server") and app.row("beyond chance")
            counts = app.lab.analysis.tally.dense().tolist()
            await app.press("++++++")
            assert app.lab.analysis.tally.dense().tolist() == counts and app.row("within chance")
            await app.press("w", str(tmp_path / "audit.json"), "enter")
            await app.press("escape")
            findings = audit_record(app.experiment.audit)
    async with running(tmp_path / "audit.json") as app:
        assert audit_record(app.experiment.audit) == findings
        assert app.lab.analysis.tally.dense().tolist() == counts
        assert app.row("nconsistent") and app.row("within chance")


async def test_undo_and_redo_never_drop_a_servers_draws():
    release = threading.Event()
    with MockServer() as server:
        async with running() as app:
            await app.press("7", "enter", server.url, "enter")
            server.fault = lambda body, drawn: release.wait() and None
            app.send("enter", "+")
            await app.until(lambda: "temperature 1.05" in app.text)
            release.set()
            await app.press()
            audit = app.experiment.audit
            for keys in ("u", "U", "uuU", "U"):
                await app.press(keys)
                assert app.experiment.audit is audit and app.lab.analysis.draws == audit.counts.sum() > 500


async def test_a_mistake_keeps_the_form_open():
    async with running() as app:
        await app.press("7", "enter", "localhost:8080", "enter")
        assert app.row("not a valid http") and app.lab.question.title == "Audit a server"


async def test_the_theory_on_screen_takes_the_order_that_was_tested():
    with recorded.vllm() as server:
        async with running("-t 0.7 --top-p 0.9 --min-p 0.05") as app:
            await app.press("7", "enter", server.url, "enter")
            await app.press("enter")
            assert app.row("Consistent") and app.row("Would catch")
            assert [step.name for step in app.experiment.settings.active] == ["temperature", "min_p", "top_p"]
