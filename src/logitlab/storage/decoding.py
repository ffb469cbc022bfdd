"""Text from bytes."""

from typing import NamedTuple

from logitlab.errors import LogitlabError

# A table has too few words to tell a hundred code pages apart, so only these are considered.
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_CODE_PAGES = {
    "cp1252": "Windows-1252",
    "cp1251": "Windows-1251",
    "gb18030": "GBK",
    "big5hkscs": "Big5",
    "cp932": "Shift-JIS",
    "cp949": "EUC-KR",
}
# Control characters are ordinary tokens, but chardet takes a few of them for the sign of a binary file.
_CONTROLS = bytes([*range(0x01, 0x09), 0x0B, 0x0C, *range(0x0E, 0x20), 0x7F])
_WITHOUT_CONTROLS = bytes.maketrans(_CONTROLS, b" " * len(_CONTROLS))


class Decoded(NamedTuple):
    text: str
    notes: tuple[str, ...] = ()


def decode(data: bytes, name: str, encoding: str | None = None) -> Decoded:
    """The text, with a note if its encoding is a code page, which the bytes alone never prove."""
    used = encoding or _encoding_of(data)
    if used is None:
        raise LogitlabError(
            "this is a binary file, or text in an unknown encoding",
            where=name,
            hint="Name its encoding with --encoding, or save it as UTF-8 text or .npy",
        )
    try:
        text = data.decode(used).removeprefix("\ufeff")
    except LookupError:
        raise LogitlabError(
            f"{used!r} is not a known text encoding", hint="Try utf-8, utf-16, cp1252 or gbk"
        ) from None
    except ValueError as error:
        raise LogitlabError(
            f"it is not {used} text ({error})",
            where=name,
            hint="Try another --encoding, unless it is a binary file",
        ) from None
    if encoding or used in _UNICODE:
        return Decoded(text)
    note = f"{name} is not UTF-8 and was read as {_CODE_PAGES[used]}; if tokens look wrong, give --encoding."
    return Decoded(text, (note,))


def _encoding_of(data: bytes) -> str | None:
    import chardet

    considered = [*_UNICODE, *_CODE_PAGES]
    masked = data.translate(_WITHOUT_CONTROLS)
    return chardet.detect(masked, include_encodings=considered, max_bytes=len(data) + 1, compat_names=False)[
        "encoding"
    ]
