"""A report for a notebook: the table, with a bar behind each share."""

from collections.abc import Mapping
from html import escape
from typing import Any

from logitlab.display.numbers import counted, percent
from logitlab.display.text import printable
from logitlab.reports.report import Column, Report

MOST_ROWS = 200
_BAR = "background:linear-gradient(to right,rgba(42,161,152,.45) {0:.1%},transparent {0:.1%});min-width:7em"
# Jupyter would otherwise typeset whatever lies between two dollar signs as maths.
_NO_MATHS = "tex2jax_ignore mathjax_ignore"


def as_html(report: Report) -> str:
    columns = [column for column in report.columns if column.heading]
    heading = "".join(f'<th style="{_side(column)}">{_safe(column.heading)}</th>' for column in columns)
    rows = ("".join(_cell(column, row) for column in columns) for row in report.rows[:MOST_ROWS])
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    parts = [f"<p><b>{_safe(report.title)}</b></p>"]
    if report.rows:
        parts.append(f"<table><thead><tr>{heading}</tr></thead><tbody>{body}</tbody></table>")
    if (hidden := len(report.rows) - MOST_ROWS) > 0:
        parts.append(f"<p>And {counted(hidden, 'more row')}.</p>")
    if report.drawing:
        parts.append("<pre>{}</pre>".format("\n".join(map(_safe, report.drawing))))
    sentences = [*map(_safe, report.summary), *(f"<i>Note: {_safe(note)}</i>" for note in report.notes)]
    return f'<div class="{_NO_MATHS}">{"".join(parts)}<p>{"<br>".join(sentences)}</p></div>'


def _cell(column: Column, row: Mapping[str, Any]) -> str:
    style, value = _side(column), row[column.key]
    if column.format is percent and value is not None:
        style += ";" + _BAR.format(min(max(value, 0), 1))
    return f'<td style="{style}">{escape(column.cell(row))}</td>'


def _side(column: Column) -> str:
    return "text-align:left;white-space:pre-wrap" if column.is_left else "text-align:right"


def _safe(text: str) -> str:
    return escape(printable(text))
