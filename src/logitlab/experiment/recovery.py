"""Unsaved work that outlived its terminal."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from logitlab.errors import LogitlabError
from logitlab.experiment.state import Experiment
from logitlab.storage.folders import state_folder


def keep(experiment: Experiment, screen: Mapping[str, Any] | None = None) -> None:
    """A file a process, so that two dropped connections lose nothing. Nobody is left to hear of a failure."""
    from logitlab.experiment.saved import save_experiment

    with suppress(OSError, LogitlabError):
        state_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        save_experiment(experiment, state_folder() / f"recovered-{os.getpid()}.json", screen)


def newest_kept() -> Path | None:
    with suppress(OSError):
        return max(
            state_folder().glob("recovered-*.json"), key=lambda path: path.stat().st_mtime, default=None
        )
    return None
