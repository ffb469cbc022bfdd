import io
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

from logitlab.errors import LogitlabError
from logitlab.readers.common.input_file import InputFile
from logitlab.readers.read import read_data
from logitlab.readers.tables.reader import read_cells

ROWS = np.array([[1.5, 2, -3], [4, 5, 6]], np.float32)
MISREAD = Path(__file__).parents[1] / "data" / "misread"
SHEET = (MISREAD / "sheet.xlsx").read_bytes()


def logits(data):
    return [position.logits.tolist() for position in read_data(data, "f").positions]


def test_safetensors_beside_their_input_ids():
    assert (
        logits(safetensors.numpy.save({"input_ids": np.array([7, 8]), "logits": ROWS[None]})) == ROWS.tolist()
    )


def test_bfloat16():
    halves = safetensors.numpy.save({"logits": (ROWS.view(np.uint32) >> 16).astype(np.uint16)})
    assert (
        logits(halves.replace(b'"U16","shape"', b'"BF16","shape"').replace(b"} ", b"}", 1)) == ROWS.tolist()
    )


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(ROWS, columns=list("abc"), index=[3, 9]),
        pd.DataFrame({"step": [0, 0, 0, 1, 1, 1], "token": list("abcabc"), "logit": ROWS.ravel()}),
        pd.DataFrame({"prompt": ["x", "y"], "logits": list(ROWS)}),
    ],
)
def test_parquet(frame):
    assert logits(frame.to_parquet()) == ROWS.tolist()


def test_a_sheet_is_read_as_a_table_with_its_own_row_numbers():
    cells = [
        ["", "", ""],
        ["", "Run 2", ""],
        ["", "token", "logit"],
        ["", " a", "1.5"],
        ["", "7", "x"],
        ["", "b", "2"],
    ]
    with pytest.raises(LogitlabError, match="line 5: the value of '7' is 'x'"):
        read_cells(cells, "spreadsheet", InputFile("f"))
    assert read_cells([["1.5"], ["2"]], "spreadsheet", InputFile("f")).positions[0].numbers.tolist() == [
        1.5,
        2,
    ]


def test_a_missing_library_is_named(monkeypatch):
    data = pd.DataFrame(ROWS).to_parquet()
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(LogitlabError, match="pip install pyarrow"):
        read_data(data, "f")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pickle.dumps([1.0, 2.0]), "pickle"),
        (b"GGUF\3\0\0\0" + bytes(40), "GGUF model"),
        (b"\x89PNG\r\n\x1a\n" + bytes(40), "picture"),
        (b"%PDF-1.4\n1 0 obj\n", "PDF"),
        (b"\x89HDF\r\n\x1a\n" + bytes(40), "HDF5"),
        (ROWS.tobytes(), "binary file"),
        (np.random.default_rng(0).normal(0, 3, 50).astype("f4").tobytes(), "binary file"),
        (SHEET[:-50], "cut off"),
        (safetensors.numpy.save({"logits": ROWS})[:-4], "cut off"),
        (safetensors.numpy.save({f"layers.{at}.weight": ROWS for at in range(9)}), "--model"),
        (safetensors.numpy.save({"input_ids": np.array([7, 8])}), "named as logits"),
        (pd.DataFrame(ROWS).to_parquet()[:-9], "cut off"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_binary_files_are_named(data, message):
    with pytest.raises(LogitlabError, match=message):
        read_data(data, "f")


@pytest.mark.models
def test_torch_files_give_their_weights_and_run_nothing(tmp_path):
    import torch

    def saved(value):
        torch.save(value, out := io.BytesIO())
        return out.getvalue()

    tensor = torch.tensor(ROWS, requires_grad=True)
    for value in (tensor, tensor.bfloat16(), tuple(tensor[:, None]), {"logits": tensor, "prompt": "x"}):
        assert logits(saved(value)) == ROWS.tolist()
    assert read_data(saved({"logits": tensor, "tokens": list("abc")}), "f").positions[0].tokens == tuple(
        "abc"
    )

    class Acts:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    with pytest.raises(LogitlabError, match="never run"):
        read_data(saved({"logits": tensor, "more": Acts()}), "f")
    assert not (tmp_path / "ran").exists()


def test_a_sheet_of_notes_before_the_table_is_passed_over():
    source = read_data((MISREAD / "notes_first.xlsx").read_bytes(), "f")
    assert source.positions[0].tokens == ("the", "a", "cat")
    assert "The sheet 'Data' was read, and not 'Notes'" in source.notes[0]
