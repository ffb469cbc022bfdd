"""Tables that could be read in two ways, mostly because a token is also the name of a column."""

import csv
import io
import json
import random

import pandas as pd
import pytest

from logitlab.errors import LogitlabError
from logitlab.readers.read import read_text

FIRST, SECOND = [2.5, -1.25, 0.75], [0.5, 3.25, 1.5]


def positions(text):
    return [dict(zip(p.tokens, p.logits.tolist(), strict=True)) for p in read_text(text, "f").positions]


def notes(text):
    return " ".join(read_text(text, "f").notes)


def table(*rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("name", ["layer", "step", "answer", "label", "id", "subject", "no", "#"])
@pytest.mark.parametrize("height", [1, 2])
def test_whole_numbers_between_options_belong_to_a_token(name, height):
    rows = [{"the": 2.5, name: 4, "cat": 0.75}, {"the": 0.5, name: 2, "cat": 1.5}][:height]
    assert positions(table(rows[0], *(row.values() for row in rows))) == rows
    assert positions("\n".join(map(json.dumps, rows))) == rows


def test_a_name_between_options_is_noted_and_many_rows_make_it_a_label():
    assert "'answer' was read as a token" in notes("the,answer,cat\n2.5,1,0.75")
    assert positions("the,answer,cat" + "\n2.5,1,0.75" * 3)[0] == {"the": 2.5, "cat": 0.75}


@pytest.mark.parametrize("text", ["no,yes\n1,2.5", "yes,no\n2.5,1", "prompt,yes,no\nSo far,2.5,1\nSo,0.5,2"])
def test_no_beside_yes_does_not_number_the_rows(text):
    assert positions(text)[0] == {"yes": 2.5, "no": 1}


def test_a_label_beside_the_options_is_left_out_and_the_note_says_how_to_keep_it():
    assert positions("the,cat,label\n2.5,0.75,1") == [{"the": 2.5, "cat": 0.75}]
    assert "position,token,logit" in notes("the,cat,label\n2.5,0.75,1")


@pytest.mark.parametrize("name", ["logit", "prob", "score", "p", "pr", "P(", "token", "50%", "0.5", "007"])
def test_any_word_among_many_options_is_a_token(name):
    tokens, rows = ["the", "a", name, "cat", "ran"], [[*FIRST, 1.5, 2], [*SECOND, -2, 0.25]]
    assert positions(table(tokens, *rows)) == [dict(zip(tokens, row, strict=True)) for row in rows]


def test_a_header_that_lists_a_vocabulary_keeps_every_token_as_it_is():
    tokens = ["!", "7", " ", " the", "the", " id", "logit", *(f"t{index}" for index in range(1000))]
    assert positions(table(tokens, [1] * len(tokens), [2] * len(tokens)))[1] == dict.fromkeys(tokens, 2)


def test_probabilities_that_cannot_be_are_the_logits_of_a_token():
    assert positions(table(["the", "prob", "cat"], FIRST, SECOND))[1] == {
        "the": 0.5,
        "prob": 3.25,
        "cat": 1.5,
    }


def test_a_named_column_beside_ids_holds_the_values():
    text = "token_id,logit,w,x,y,z\n262,2.5,1.5,2.5,3.5,4.5\n257,0.5,1.5,0.5,3.5,1.5"
    assert positions(text) == [{"262": 2.5, "257": 0.5}]


@pytest.mark.parametrize(
    "text",
    ["logit,cat\n4,1.5\n0.5,4", "token,cat\n-1,0.25", "no,score\n1.5,5", '{"p": 0.5, "few": 2.5, "id": 3}'],
)
def test_a_header_that_could_list_tokens_is_noted(text):
    assert "if each column is a token" in notes(text)


@pytest.mark.parametrize("text", ["logit,prob\n1,0.73\n0,0.27", "rank,id,logit\n1,262,2.5\n2,257,0.5"])
def test_a_header_that_explains_every_column_is_not_noted(text):
    assert not notes(text)


def test_no_small_table_is_misread_in_silence():
    rng, right = random.Random(0), 0
    words = [
        "the",
        "a",
        "cat",
        "ran",
        "tea",
        "logit",
        "prob",
        "score",
        "token",
        "id",
        "step",
        "label",
        "7",
        "p",
    ]
    for _ in range(150):
        tokens = rng.sample(words, rng.randint(3, 7))
        rows = [[round(rng.gauss(1, 2), 2) for _ in tokens] for _ in range(rng.randint(1, 2))]
        text = table(tokens, *rows)
        try:
            if positions(text) == [dict(zip(tokens, row, strict=True)) for row in rows]:
                right += 1
            else:
                assert "token,logit" in notes(text) or "could hold the values" in notes(text), text
        except LogitlabError:
            continue
    assert right > 75  # refusing everything would pass the rest


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("the,a,cat,ran\n3,3,0,0\n-2,1,1,1", {"the": 3, "a": 3, "cat": 0, "ran": 0}),
        ("the,a,cat\n-1.0,-0.05,-0.45\n-0.45,-0.05,-1.0", {"the": -1, "a": -0.05, "cat": -0.45}),
        ("step,the,a\n0,4,1\n1,5,3", {"the": 4, "a": 1}),
        ("layer,the,a\n4,0.5,1\n1,2.5,4", {"the": 0.5, "a": 1}),
        ("choice,gpt2,llama\nthe,2.5,1.5\na,0.5,3.5", {"the": 2.5, "a": 0.5}),
        ("id,subject,logit_A,logit_B,answer\n1,math,0.5,1.5,A\n2,math,2.5,0.2,B", {"A": 0.5, "B": 1.5}),
        ("the,3,2.5\na,3,2.5\ncat,0,0.5\nran,0,0.5", {"the": 2.5, "a": 2.5, "cat": 0.5, "ran": 0.5}),
        ("0 = 2.5\n1 = 0.5\n2 = -1", {"0": 2.5, "1": 0.5, "2": -1}),
        ("1 day: 2.5\n2 days: 0.5\n3 days: -1", {"1 day": 2.5, "2 days": 0.5, "3 days": -1}),
        ("1 'the' logit=2.5\n2 'a' logit=0.5", {"the": 2.5, "a": 0.5}),
        ("1. 2\n2 4\ncat 0.5", {"1.": 2, "2": 4, "cat": 0.5}),
        ("T: 2\n0: 3\ncat: 1", {"T": 2, "0": 3, "cat": 1}),
    ],
)
def test_a_chance_likeness_does_not_decide_the_layout(text, first):
    assert positions(text)[0] == first


def test_a_zero_above_negative_logits_is_the_highest_of_them():
    assert positions("0\n-1.25\n-2.5") == [{"0": 0, "1": -1.25, "2": -2.5}]
    assert "header that pandas writes" in notes("0\n-1.25\n-2.5")


@pytest.mark.parametrize("text", ["0\n-0.693\n-1.204\n-1.609", "0\n-101.5\n-103.25"])
def test_a_zero_above_values_that_need_none_is_refused(text):
    with pytest.raises(LogitlabError, match="header that pandas writes"):
        read_text(text, "f")


@pytest.mark.parametrize("keys", [(0, 1), (1, 2), ("So far", "So good")])
def test_numbered_maps_under_numbers_or_prompts_are_positions(keys):
    text = json.dumps(dict(zip(keys, [dict(enumerate(FIRST)), dict(enumerate(SECOND))], strict=True)))
    assert [list(each.values()) for each in positions(text)] == [FIRST, SECOND]
    assert 'orient="values"' in notes(text)


def test_numbered_maps_under_words_are_told_apart_by_their_sums():
    source = read_text('{"first": {"0": 0.6, "1": 0.4}, "second": {"0": 0.9, "1": 0.1}}', "f")
    assert [position.prompt for position in source.positions] == ["first", "second"]
    frame = pd.DataFrame([FIRST, SECOND], columns=["the", "a", "cat"]).to_json()
    assert positions(frame)[1] == {"the": 0.5, "a": 3.25, "cat": 1.5}
    assert "if each is a position" in notes(frame)


def test_phrases_over_maps_of_column_names_may_be_prompts():
    assert "if each is a position" in notes(
        '{"So far": {"p": 0.5, "logit": 1}, "So": {"p": 0.5, "logit": 2}}'
    )


@pytest.mark.parametrize("name", ["logit", "0"])
@pytest.mark.parametrize("outer", [("0", "1"), ("np.int64(0)", "np.int64(1)"), ("'x', 0", "'x', 1")])
def test_a_multi_index_in_markdown(name, outer):
    rows = [(outer[0], " the", 2.5), (outer[0], "\\", 0.5), (outer[1], "'s", 1.5)]
    text = f"|  | {name} |\n|:--|--:|\n" + "".join("| ({}, {!r}) | {} |\n".format(*row) for row in rows)
    assert positions(text) == [{" the": 2.5, "\\": 0.5}, {"'s": 1.5}]


def test_a_multi_index_in_json_is_noted_or_refused():
    frame = pd.DataFrame({"logit": FIRST}, pd.MultiIndex.from_tuples([(0, "the"), (0, "a"), (1, "cat")]))
    assert "reset_index()" in notes(frame.to_json())
    with pytest.raises(LogitlabError, match="several levels"):
        read_text(frame.to_json(orient="split"), "f")
