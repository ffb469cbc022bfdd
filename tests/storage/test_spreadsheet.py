import csv
import io
import math

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from logitlab.errors import LogitlabError
from logitlab.readers.counts import read_counts
from logitlab.readers.read import read_data
from logitlab.storage.spreadsheet import OWN_HEADER, csv_text

AWKWARD = st.text(st.sampled_from(list("=+-@'\"\\,;|# \t\r\n\x1b\x00\x9b\ud800\ufeff`>[{1.nxé")), max_size=6)


def exported(tokens, logits, shown=None):
    share = 1 / len(tokens)
    rows = [(i, tokens[i], logits[i], share, i + 1, share, 0.0, None) for i in reversed(range(len(tokens)))]
    return csv_text(OWN_HEADER, rows[:shown]).encode()


@pytest.mark.parametrize("token", ["=1+1", "+x", "-x", "@x", " =1", "\t=1", "\n=1", "\r"])
def test_formulas_stay_text(token):
    _, (cell,) = csv.reader(io.StringIO(csv_text(["token"], [[token]])))
    assert cell.startswith("'")


@settings(derandomize=True, deadline=None, max_examples=200)
@given(AWKWARD)
@example("a;=1+1;")
@example('a;"=1+1')
@example("a\n@x")
def test_no_cell_acts_whatever_the_spreadsheet_splits_on(token):
    text = csv_text(["index", "token", "logit"], [[0, token, 1.5]])
    for separator in ",;\t":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=separator) for cell in row]
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)


def test_ordinary_cells_are_literal():
    row = [" the", "a\\b", None, -0.1, np.float64(1 / 3), -math.inf]
    assert csv_text("abcdef", [row]).splitlines()[1] == " the,a\\b,,-0.1,0.3333333333333333,-inf"


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(AWKWARD | st.text(max_size=4), min_size=1, max_size=6))
@example(["\n```\n", "\n>>> a", "a,1\nb", "'", "\\x1b", "'\\n", "total"])
@example(["'a'", "'b'"])
def test_own_csv_reads_back_exactly(tokens):
    logits = [0.1] + [-math.inf if i % 3 == 0 else i / 7 for i in range(1, len(tokens))]
    data = exported(tokens, logits)
    assert data.decode().replace("\n", "").isprintable()
    for saved in (data, data.replace(b"\n", b"\r\n")):
        (position,) = read_data(saved, "own").positions
        assert (list(position.tokens), position.logits.tolist(), position.covered) == (tokens, logits, 1.0)
    assert read_counts(data, "own", tokens)[0].tolist() == list(range(1, len(tokens) + 1))


def test_the_top_rows_alone_are_a_slice_and_not_counts():
    data = exported(["a", "b", "c"], [1.0, 2.0, 3.0], shown=2)
    position = read_data(data, "own").positions[0]
    assert (position.tokens, position.is_slice) == (("b", "c"), True)
    with pytest.raises(LogitlabError, match="--all"):
        read_counts(data, "own", ["a", "b", "c"])
