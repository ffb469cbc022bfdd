"""Unsaved work that outlived its terminal, or that the user put by."""

import secrets
import time
from contextlib import suppress
from pathlib import Path

from logitlab.errors import LogitlabError
from logitlab.experiment.state import Saved
from logitlab.storage.folders import state_folder


def keep(work: Saved) -> Path:
    """Each gets a name of its own, so that none can replace another."""
    from logitlab.experiment.saved import save_experiment

    try:
        state_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise LogitlabError(f"it cannot be made ({error.strerror})", where=str(state_folder())) from None
    path = state_folder() / f"recovered-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(4)}.json"
    save_experiment(work.experiment, path, work.screen)
    return path


def kept() -> list[Path]:
    """Newest first."""
    with suppress(OSError):
        return sorted(state_folder().glob("recovered-*.json"), key=lambda path: -path.stat().st_mtime_ns)
    return []


def discard(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
