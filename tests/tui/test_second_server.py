from tests.servers.mock import MockServer
from tests.tui.driver import running


async def test_a_second_server_is_sent_its_own_key(monkeypatch):
    monkeypatch.setenv("LOGITLAB_API_KEY", "first-key")
    monkeypatch.setenv("LOGITLAB_AGAINST_API_KEY", "second-key")
    with MockServer(key="first-key") as first, MockServer(key="second-key") as second:
        async with running(f"--url {first.url}") as app:
            await app.press("5", "enter", "up", "up", "enter")
            await app.press(second.url, "enter")
            assert app.row("same top token 100%")
    assert {headers["Authorization"] for _, headers, _ in second.requests} == {"Bearer second-key"}
