"""Settings taken from an engine's own file."""

from os.path import basename

from logitlab.sampling.engine import NO_ENGINE, Engine
from logitlab.sampling.settings import Settings


def open_settings(path: str, engine: Engine | None = None) -> tuple[Settings, int | None, tuple[str, ...]]:
    """The settings, the file's seed, and notes. `engine` overrides the one that the file implies."""
    from logitlab.readers.settings.read import read_settings
    from logitlab.storage.decoding import decode
    from logitlab.storage.files import read_bytes

    found = read_settings(decode(read_bytes(path), basename(path)).text, basename(path))
    engine = engine or found.engine or NO_ENGINE
    settings = Settings(found.steps, engine) if found.ordered else Settings.of(found.steps, engine)
    return settings, found.seed, found.notes
