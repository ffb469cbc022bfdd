"""One distribution, written in the many ways that people and programs write it."""

import json
import math

import pandas as pd

RANKS = [
    "",
    "{n}. ",
    "{n}) ",
    "{n}: ",
    "#{n} ",
    "Top {n}: ",
    "Rank {n}: ",
    "[{i}] ",
    "({n}) ",
    "{n} ",
    "- ",
    "  {n:2}. ",
    "Top-{n} ",
    "{n}\t",
    "{n} - ",
    "{i}: ",
    "* ",
    "No. {n}: ",
]
TOKENS = ["{t}", "{t!r}", '"{t}"', "{t:<10}", "Token: {t!r}"]
VALUES = [
    " ({p:.6f})",
    " [{p:.6f}]",
    " ({p:.4%})",
    " {p:.6f}",
    ": {p:.6f}",
    " - {p:.4%}",
    " — {p:.6f}",
    " -> {p:.6f}",
    " (prob: {p:.6f})",
    " (p={p:.6f})",
    ", probability: {p:.6f}",
    " (logprob {lp:.6f})",
    ": {lp:.6f} ({p:.4%})",
    " (logit={z:.6f}, prob={p:.6f})",
    " logit={z:.6f} p={p:.4%}",
    " (id {id}): {p:.6f}",
    " ({id}) {p:.6f}",
    " {z:.6f} {p:.6f}",
    " {bar} {p:.4%}",
    " {p:.4%} {bar}",
    " | {p:.6f}",
    " = {z:.6f}",
    "\t{p:.6f}\t{cum:.6f}",
    " {id} {z:.6f}",
    " with probability {p:.6f}",
    " ... {p:.4%}",
    " ({p:.4%} chance)",
    ",{p:.6e}",
    " {p:.6f} (cum {cum:.3f})",
    " (prob: {p:.6f}, id: {id})",
    ": {comma}",
    " ({comma})",
]
WHOLE_LINES = [
    "{p:.4%} {t}",
    "{p:.4%} - {t}",
    "{n}. {p:.6f} {t}",
    "({p:.6f}) {t}",
    "{p:.6f}: {t}",
    "{n},{t},{p:.6f}",
    "{id},{t},{z:.6f}",
    "{t},{id},{p:.6f}",
    "{t};{comma};{n}",
    "P({t}) = {p:.6f}",
    "P({t!r}) = {p:.6f}",
    "| {n} | {t} | {p:.6f} |",
    "rank={n} token={t!r} logprob={lp:.6f}",
    "{n} {id} {t} {p:.6f}",
    "{n}. **{t}** ({p:.4%})",
    "{n}.{t} ({p:.6f})",
    "({t!r}, {p:.6f})",
    "{n} ({t!r}, {p:.6f})",
    "{t} {n} {p:.6f}",
    "{t},{cum:.6f},{p:.6f}",
    "{n}st {t} {p:.6f}",
    "[{p:.4%}] {t}",
    "{t}({p:.6f})",
    "Token {n}: {t} ({p:.6f})",
    "{id} ({t!r}): {p:.6f}",
]
TITLES = [
    "",
    "",
    "Top 5 predictions:\n",
    "Prompt: The cat sat on\n\n",
    "Temperature: 0.7\n",
    "Next token\n----------\n",
]


def rows_of(tokens, probs):
    ids = [(index * 7919 + 262) % 50_000 for index in range(len(tokens))]
    return [
        {
            "i": i,
            "n": i + 1,
            "t": t,
            "p": p,
            "lp": math.log(p),
            "z": math.log(p) + 9,
            "id": ids[i],
            "cum": sum(probs[: i + 1]),
            "bar": "█" * (2 + int(20 * p)),
            "comma": f"{p:.6f}".replace(".", ","),
        }
        for i, (t, p) in enumerate(zip(tokens, probs, strict=True))
    ]


def printout(rows, rng):
    line = rng.choice(RANKS) + rng.choice(TOKENS) + rng.choice(VALUES)
    line = rng.choice(WHOLE_LINES) if rng.random() < 0.25 else line
    return rng.choice(TITLES) + "\n".join(line.format(**row) for row in rows)


def frames(rows):
    """Tables whose first position is the distribution, as pandas writes them."""
    tokens, probs, logits, ids = ([row[key] for row in rows] for key in ("t", "p", "z", "id"))
    two, both = [probs, probs[::-1]], [logits, logits[::-1]]
    wide = pd.DataFrame(two, columns=tokens)
    tables = [
        pd.DataFrame(logits),
        pd.DataFrame([logits]),
        pd.DataFrame(both),
        pd.DataFrame(both, columns=tokens),
        pd.DataFrame(list(zip(tokens, logits, strict=True))),
        pd.DataFrame({"token": tokens, "logit": logits}),
        pd.DataFrame({"token_id": ids, "word": tokens, "rank": range(1, len(rows) + 1), "prob": probs}),
        pd.DataFrame(
            {"model": ["x"] * len(rows) + ["y"] * len(rows), "token": tokens * 2, "logit": both[0] + both[1]}
        ),
        wide,
        wide.assign(label=[1, 0]),
        wide.assign(text=["One fine day", "Two of us"], label=["pos", "neg"], year=[2020, 2021]),
        pd.DataFrame(both, columns=tokens).assign(id=[7, 8], question=["Why so?", "How so?"], answer=[0, 2]),
        wide.add_prefix("prob_").assign(text=["One fine day", "Two of us"], label=[0, 1]),
        pd.DataFrame(
            [
                {
                    f"{name}_{row['n']}": row[key]
                    for row in rows
                    for name, key in (("token", "t"), ("prob", "p"))
                }
            ]
            * 2
        ),
    ]
    for table in tables:
        for index in (True, False):
            yield table.to_csv(index=index)
            yield table.to_csv(index=index, sep=";", decimal=",")
            yield table.to_csv(index=index, sep="\t")
            if " " not in "".join(map(str, table.iloc[0])):
                yield table.to_string(index=index)
        for orient in ("records", "index", "columns", "split", "table"):
            yield table.to_json(orient=orient)
        yield table.to_json(orient="records", lines=True)
        if set(table.columns) - set(tokens) - set(range(9)):  # bare lists could as well be positions
            yield repr(table.to_dict("list"))
    series = pd.Series(logits, index=tokens)
    yield from (
        series.to_csv(),
        repr(series),
        series.to_json(),
        pd.Series(logits).to_csv(),
        repr(pd.Series(logits)),
    )


def documents(rows):
    tokens, probs, logprobs, ids = ([row[key] for row in rows] for key in ("t", "p", "lp", "id"))
    entries = [{"token": row["t"], "logprob": row["lp"]} for row in rows]
    triples = [[row["lp"], row["id"], row["t"]] for row in rows]
    bodies = [
        [[row["id"], row["p"]] for row in rows],
        [[row["p"], row["id"]] for row in rows],
        [[row["n"], row["id"], row["p"]] for row in rows],
        [[row["n"], row["t"], row["p"]] for row in rows],
        triples,
        [ids, probs],
        [probs, ids],
        [tokens, ids, probs],
        {"x": ids, "y": probs},
        {"output_ids": ids, "scores": [probs]},
        {"input_ids": [1, 2, 3], "attention_mask": [1, 1, 1], "logits": logprobs},
        {"text": "hi", "context": ids, "extra": {"top": triples}},
        {"generated": ids, "meta": {"step_logprobs": [triples]}},
        {
            "out": ids,
            "usage": {"prompt_tokens": 3},
            "result": {"probs": dict(zip(tokens, probs, strict=True))},
        },
        {"ranks": list(range(1, len(rows) + 1)), "words": tokens, "p": probs},
        {row["t"]: {"id": row["id"], "prob": row["p"]} for row in rows},
        {row["t"]: {"rank": row["n"], "logprob": row["lp"]} for row in rows},
        {row["t"]: [row["id"], row["p"]] for row in rows},
        {str(row["n"]): [row["t"], row["p"]] for row in rows},
        [{row["t"]: row["p"]} for row in rows],
        [{"rank": row["n"], "name": row["t"], "confidence": row["p"]} for row in rows],
        [{"step": step, **entries[0], "candidates": entries} for step in (0, 1)],
        [{"step": step, **entries[0], "top_k": [[row["t"], row["lp"]] for row in rows]} for step in (0, 1)],
        [
            {"step": step, "token": tokens[0], "prob": probs[0], "top": dict(zip(tokens, probs, strict=True))}
            for step in (0, 1)
        ],
        {"steps": [{"chosen_id": ids[0], "top_tokens": tokens, "top_probs": probs}]},
        {
            "tokens": tokens[:1],
            "token_ids": ids[:1],
            "top_logprobs": [dict(zip(tokens, logprobs, strict=True))],
        },
        {"sequences": [ids], "alternatives": [entries]},
    ]
    for body in bodies:
        yield from (json.dumps(body), repr(body))
