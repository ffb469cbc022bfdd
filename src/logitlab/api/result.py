"""What the functions that are named after commands return."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from logitlab.reports.export import json_value
from logitlab.reports.html import as_html
from logitlab.reports.report import Report, as_table


@dataclass(frozen=True, repr=False)
class Result:
    """The command's JSON, with each key as an attribute too. It prints as the command's table."""

    rows: list[dict[str, Any]]
    notes: tuple[str, ...]
    _data: dict[str, Any]
    _table: str
    _html: str

    def keys(self) -> Iterable[str]:
        """The JSON's keys, so that `dict(result)` is the JSON."""
        return self._data.keys()

    def __getitem__(self, key: str) -> Any:
        return self._data[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._data)

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_") or key not in self._data:
            raise AttributeError(key)
        return self._data[key]

    def __dir__(self) -> Iterable[str]:
        return ["keys", "notes", "rows", *self._data]

    def __str__(self) -> str:
        return self._table.rstrip("\n")

    def __repr__(self) -> str:
        return f"<Result: {self._table.partition(chr(10))[0][:100]}>"

    def _repr_html_(self) -> str:
        return self._html


def result_of(report: Report, notes: Sequence[str] = (), printed: Report | None = None) -> Result:
    """`printed` is a shorter report, where the command's table leaves out rows that its JSON has."""
    every_note = tuple(dict.fromkeys([*notes, *report.notes]))
    shown, data = replace(printed or report, notes=every_note), json_value(dict(report.data))
    rows = data["rows"] if "rows" in data else json_value([dict(row) for row in report.rows])
    return Result(rows, every_note, data, as_table(shown), as_html(shown))
