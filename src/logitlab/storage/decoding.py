"""Text from bytes."""

from typing import NamedTuple

from logitlab.errors import LogitlabError


class Decoded(NamedTuple):
    text: str
    notes: tuple[str, ...] = ()


def decode(data: bytes, name: str, encoding: str | None = None) -> Decoded:
    """Text from UTF-8, UTF-16 or UTF-32 with a byte order mark, or Windows-1252."""
    if encoding:
        try:
            return Decoded(data.decode(encoding).removeprefix("\ufeff"))
        except LookupError:
            raise LogitlabError(
                f"{encoding!r} is not a known text encoding", hint="Try utf-8, utf-16, cp1252 or gbk"
            ) from None
        except ValueError as error:
            raise LogitlabError(
                f"it is not {encoding} text ({error})", where=name, hint="Try another --encoding"
            ) from None
    from charset_normalizer import from_bytes

    # A vocabulary looks like mojibake to the library's statistics. Sampling one byte switches them off, so
    # the first encoding that decodes the whole file wins, and UTF-8 is tried first.
    match = from_bytes(
        data,
        steps=1,
        chunk_size=1,
        threshold=float("inf"),
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise LogitlabError(
            "it is not text in a known encoding",
            where=name,
            hint="Name one with --encoding, or save it as UTF-8 text or .npy",
        )
    # Almost any bytes are valid Windows-1252, so that reading is never certain.
    note = f"{name} is not UTF-8 and was read as Windows-1252; if tokens look wrong, give --encoding."
    return Decoded(str(match), (note,) if match.encoding == "cp1252" else ())
