"""A study on disk: JSON Lines, with its plan first and then each answer as it was finished."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, BinaryIO

import msgspec
from msgspec import Meta, Struct

from logitlab.errors import LogitlabError
from logitlab.storage import limits
from logitlab.storage.files import read_bytes, write_atomic
from logitlab.storage.schema import Index, convert, damaged, version_of

FORMAT = "logitlab-study"
VERSION = 1

Count = Annotated[int, Meta(ge=1)]
Key = tuple[int, int, int]  # an answer's prompt, repeat and row


class StudyPrompt(Struct, frozen=True):
    prompt: str
    expect: str | None = None


class StudyRow(Struct, frozen=True):
    """One setting."""

    chain: str  # as --chain takes it
    engine: str
    preset: str = ""  # the name of the file that it came from


class Plan(Struct, frozen=True):
    """Everything that decides a study's answers and marks. Equal plans are the same study."""

    model: str
    chat: bool
    prompts: Annotated[tuple[StudyPrompt, ...], Meta(min_length=1)]
    settings: Annotated[tuple[StudyRow, ...], Meta(min_length=1)]
    answers: Count  # for each prompt and setting
    max_tokens: Count
    seed: int
    regex: bool = False
    extra_body: str = ""  # a digest, since the fields added to a server's requests may be secret

    @property
    def size(self) -> int:
        return len(self.prompts) * len(self.settings) * self.answers


class StudyAnswer(Struct, frozen=True):
    prompt: Index
    repeat: Index
    row: Index
    pieces: tuple[str, ...]  # what each token adds to the text; words, where a server lists no tokens
    tokens: Index | None  # how many were generated, an end marker included
    ended: bool  # by itself, and not at the length limit
    passed: bool | None  # None where the prompt expects nothing
    looped: bool
    raw_logprob_nats: float | None = None  # before any sampler
    raw_tokens: Index = 0  # how many tokens that covers: a server may list fewer than it generated
    logprobs: tuple[float, ...] = ()  # of each token under the chain, where logitlab drew it
    served_by: str = ""  # the server and the model that it named, where a server wrote it

    @property
    def key(self) -> Key:
        return self.prompt, self.repeat, self.row

    @property
    def text(self) -> str:
        return "".join(self.pieces)


class _Header(Struct):
    format: str
    version: int
    plan: Plan


@dataclass(frozen=True)
class Study:
    plan: Plan
    answers: tuple[StudyAnswer, ...]  # fewer than the plan's size if it was interrupted


def is_study(data: bytes) -> bool:
    return data.startswith(f'{{"format": "{FORMAT}"'.encode())


def read_study(data: bytes, name: str) -> Study:
    """A last line that was cut short is left out."""
    try:
        return _read(_whole_lines(data))
    except LogitlabError as error:
        raise error.at(name) from None


@contextmanager
def open_study(path: Path, plan: Plan) -> Iterator[tuple[Study, Callable[[StudyAnswer], None]]]:
    """What the file holds of this plan's study, and a function that adds an answer to it at once."""
    name, path = str(path), Path(os.path.expanduser(path))
    if name == "-" or (os.path.exists(path) and not os.path.isfile(path)):
        raise LogitlabError("this is not a file", where=name, hint="Give a name such as study.jsonl")
    with _writing(name):
        file = open(path, "a+b", buffering=0)  # noqa: SIM115
    with file:
        with _writing(name):
            study = _resume(file, name, plan)

        def add(answer: StudyAnswer) -> None:
            with _writing(name):
                _append(file, _line(answer))

        yield study, add
        with _writing(name):
            os.fsync(file.fileno())


def extend_study(path: Path, plan: Plan) -> None:
    """Give a saved study this plan, if the two differ only in that this one asks for more answers."""
    name, path = str(path), Path(os.path.expanduser(path))
    if not os.path.isfile(path):
        raise LogitlabError("there is no study here to extend", where=name, hint="Leave out --extend")
    with _writing(name), open(path, "rb") as file:
        _lock(file, name)
        data = read_bytes(name)
        saved = read_study(data, name).plan
        if saved.answers < plan.answers and msgspec.structs.replace(saved, answers=plan.answers) == plan:
            write_atomic(path, _line(_Header(FORMAT, VERSION, plan)) + data.partition(b"\n")[2])


def _resume(file: BinaryIO, name: str, plan: Plan) -> Study:
    _lock(file, name)
    limits.check_size(os.fstat(file.fileno()).st_size, limits.MAX_BYTES, name)
    file.seek(0)
    data, header = file.read(), _line(_Header(FORMAT, VERSION, plan))
    # With no answer in it there is nothing to lose, as after a first try with the model's name misspelt.
    study = Study(plan, ()) if header.startswith(data) else read_study(data, name)
    if not study.answers:
        file.truncate(0)
        _append(file, header)
        return Study(plan, ())
    if changed := [key for key in Plan.__struct_fields__ if getattr(plan, key) != getattr(study.plan, key)]:
        is_larger = changed == ["answers"] and plan.answers > study.plan.answers
        remedy = "Add --extend to keep its answers" if is_larger else "Repeat the command that began it"
        raise LogitlabError(
            f"it holds a different study (they differ in {', '.join(changed).replace('_', ' ')})",
            where=name,
            hint=f"{remedy}, or choose another file",
        )
    whole = _whole_lines(data)
    if len(whole) < len(data):
        file.truncate(len(whole))
    elif not data.endswith(b"\n"):
        _append(file, b"\n")
    return study


def _read(data: bytes) -> Study:
    if not is_study(data):
        raise LogitlabError("this is not a saved study", hint="Choose another file")
    first, *lines = data.splitlines()
    header = _parsed(first, 1)
    version_of(header, VERSION, "study")
    plan = convert(header, _Header, "study").plan
    answers: dict[Key, StudyAnswer] = {}
    for number, line in enumerate(lines, 2):
        if line.strip():
            answer = convert(_parsed(line, number), StudyAnswer, "study")
            sizes = len(plan.prompts), plan.answers, len(plan.settings)
            if any(index >= size for index, size in zip(answer.key, sizes, strict=True)):
                raise damaged("study", f"line {number} is not an answer of its plan")
            answers.setdefault(answer.key, answer)
    return Study(plan, tuple(answers[key] for key in sorted(answers)))


def _whole_lines(data: bytes) -> bytes:
    end = data.rfind(b"\n") + 1
    with suppress(ValueError, RecursionError):
        json.loads(data[end:])  # whole, but for its line end
        return data
    return data[:end] or data


def _parsed(line: bytes, number: int) -> object:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        raise damaged("study", f"line {number} is not JSON") from None


def _line(record: Struct) -> bytes:
    # The standard library's ASCII output can hold a lone surrogate, and no control code reaches a terminal.
    return json.dumps(msgspec.to_builtins(record)).encode() + b"\n"


def _append(file: BinaryIO, data: bytes) -> None:
    while data:  # an unbuffered write may take only a part
        data = data[file.write(data) :]


def _lock(file: BinaryIO, name: str) -> None:
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise LogitlabError(
                "another study is writing to it", where=name, hint="Wait for that one"
            ) from None
        except OSError:
            pass  # some network drives have no locks


@contextmanager
def _writing(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LogitlabError(
            f"it cannot be written ({error.strerror or error})",
            where=name,
            hint="Check the folder and the space left. Answers already in the file are kept",
        ) from None
