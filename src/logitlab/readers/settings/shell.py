"""A shell, batch or PowerShell script as the words of its commands. Nothing is ever run."""

import re
import shlex
from collections.abc import Iterator
from itertools import pairwise

from logitlab.errors import LogitlabError

LONGEST_VALUE = 10_000  # variables that double each other must not fill the memory
_WINDOWS = re.compile(r"(?im)^@echo|\^\s*$|\s`\s*$|\b[a-z]:\\|\.\\\w|\w\\[\w-]+\.(exe|gguf)|^set \"?\w+=")
_CONTINUATION = re.compile(r"(?:\\|\^|(?<=\s)`)[ \t]*\n")
_BATCH_COMMENT = re.compile(r"(?im)^[ \t]*(?:@?rem\b|::).*$")
_QUOTED_OR_COMMENT = re.compile(r"""(\\.|"(?:\\.|[^"\\])*"|'[^']*')|`#[^`\n]*`|(?<!\S)#.*""")
_ARRAY = re.compile(r"(?m)(?<!\S)(\w+\+?=)@?\(([^()]*)\)")
_POWERSHELL_ASSIGNMENT = re.compile(r"(?m)^[ \t]*\$(?:env:)?(\w+)[ \t]*(\+?=)[ \t]*")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=(.*)", re.DOTALL)
_VARIABLE = re.compile(
    r"\$\{([\w-]+)(?:\[[@*]\]|:?[-=]([^{}]*))?\}|(?:\$(?:env:)?|^@)(\w+)|[%!]([A-Za-z_]\w*)[%!]"
)
_HOLDS_FLAGS = re.compile(r"(?:^|\s)--?[A-Za-z]")
_OPENER = re.compile(r"(?i)export|set|env|local|readonly|declare|then|else|do|\S+\)")  # before an assignment
_BRANCH = re.compile(r"(?im)^[ \t]*(?:if|case|goto|switch)\b|\][ \t]*(?:&&|\|\|)")
_HERE_DOCUMENT = re.compile(r"(?ms)<<-?[ \t]*['\"]?(\w+)['\"]?.{0,10000}?^\t*\1$")
_TYPESET_DASH = re.compile(r"(?<!\S)[\u2013\u2014]-?(?=[a-z])")  # what a word processor makes of --
_SEPARATORS = {"&&", "||", "|", "&", ";"}


def commands(script: str) -> Iterator[tuple[list[str], dict[str, str]]]:
    """Each command's words, with the script's own variables filled in, and the variables at that point."""
    variables: dict[str, str] = {}
    script = _ARRAY.sub(_array_as_text, _POWERSHELL_ASSIGNMENT.sub(r"\1\2", code_of(script)))
    has_branches = bool(_BRANCH.search(script))
    for words in _split(script):
        while words and (_OPENER.fullmatch(words[0]) or _ASSIGNMENT.fullmatch(words[0])):
            word = words.pop(0)
            if word.lower() == "set" and words:  # a batch variable takes the rest of its line
                words = [" ".join(words)]
            elif assignment := _ASSIGNMENT.fullmatch(word):
                name, adds, value = assignment.groups()
                value = expand(f"${{{name}:-}}{value}" if adds else value, variables)
                # Which of two values holds would depend on the branch that the script takes.
                is_settled = not has_branches or variables.get(name, value) == value
                variables[name] = value if is_settled else f"${name}"
        if words:
            pairs = pairwise(["", *words])
            yield (
                [part for before, word in pairs for part in _opened(before, word, variables)],
                dict(variables),
            )


def code_of(script: str) -> str:
    """The script without its comments and here-documents."""
    script = _BATCH_COMMENT.sub("", _HERE_DOCUMENT.sub("", _TYPESET_DASH.sub("--", script)))
    return _QUOTED_OR_COMMENT.sub(lambda found: found[1] or "", script)


def is_variable(word: str) -> bool:
    return bool(_VARIABLE.fullmatch(word))


def expand(text: str, variables: dict[str, str]) -> str:
    """A variable that is not known stays as it is written."""

    def value(found: re.Match[str]) -> str:
        fallback = found[0] if found[2] is None else found[2]
        return variables.get(found[1] or found[3] or found[4], fallback)[:LONGEST_VALUE]

    return _VARIABLE.sub(value, text, count=100)


def _opened(before: str, word: str, variables: dict[str, str]) -> list[str]:
    """One word can hold many: a variable with several flags, or the command that `bash -c` is given."""
    expanded = expand(word, variables)
    is_list = before in ("-c", "-lc", "-ArgumentList") or (expanded != word and expanded.lstrip()[:1] == "-")
    if (is_list or (is_variable(word) and not before)) and _HOLDS_FLAGS.search(expanded):
        return [part for words in _split(expanded) for part in words]
    return [expanded]


def _array_as_text(array: re.Match[str]) -> str:
    items = [word.removesuffix(",") for words in _lines(array[2]) for word in words]
    return array[1] + shlex.quote(f" {shlex.join(items)}")


def _split(script: str) -> list[list[str]]:
    joined: list[list[str]] = []
    for words in _lines(script):
        # Pasted lines and llama-swap's commands go on without a mark.
        if joined and words[0].startswith("-"):
            joined[-1] += words
        else:
            joined.append(words)
    return joined


def _lines(script: str) -> list[list[str]]:
    is_windows = bool(_WINDOWS.search(script))
    lexer = shlex.shlex(_CONTINUATION.sub(" ", script), posix=True, punctuation_chars="\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r\xa0", True, ""
    if is_windows:
        lexer.escape = ""
        lexer.quotes = '"' if re.search(r"(?im)^@?echo", script) else lexer.quotes
    lines: list[list[str]] = [[]]
    try:
        for word in lexer:
            is_value = bool(lines[-1]) and lines[-1][-1].endswith("breaker")  # DRY's can be any text
            if not is_value and (word in _SEPARATORS or set(word) == {"\n"}):
                lines.append([])
            elif not is_value and word.endswith(";"):
                lines[-1].append(word[:-1])
                lines.append([])
            else:
                lines[-1].append(word)
    except ValueError as error:
        raise LogitlabError(f"this command cannot be read ({str(error).lower()})") from None
    return [words for words in lines if words]
