"""Settings from a file that is named on the command line."""

from os.path import basename

from logitlab.sampling.engine import Engine
from logitlab.sampling.settings import Settings


def open_settings(
    path: str, engine: Engine | None = None, pick: str | None = None
) -> tuple[Settings, int | None, tuple[str, ...]]:
    """The settings, the file's seed, and notes. `engine` overrides the one that the file implies."""
    # Imported here, since this module is on the path to the first frame.
    from logitlab.readers.settings.read import read_settings
    from logitlab.storage.decoding import decode
    from logitlab.storage.files import read_bytes

    name = "stdin" if path == "-" else basename(path)
    preset = read_settings(decode(read_bytes(path), name).text, name, engine, pick)
    return preset.settings, preset.seed, preset.notes
