"""Remakes the positions that `port` fits on: python -m tests.engines.make_positions

Two models answer varied prompts, and the ranked logits of every third position are kept.
"""

from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import logitlab.examples

REQUESTS = (
    "Write a short story about a lighthouse keeper.",
    "Explain why the sky is blue.",
    "Write a Python function that merges two sorted lists.",
    "Give me three ideas for a birthday dinner.",
    "You are a grumpy innkeeper. Greet a traveller who is dripping wet.",
    "Write a poem about autumn.",
    "What is 17 times 23? Show your steps.",
    "Summarise the causes of the First World War.",
    "Write a polite email that declines a meeting.",
    "Describe a city on the back of a giant turtle.",
    "Translate into French: The train leaves at nine, so we should hurry.",
    "Give a JSON object that describes a book, with five fields.",
    "I can't sleep lately. What should I try?",
    "Continue this scene: She opened the letter and went pale.",
    "Compare trains and planes for a long journey.",
    "Tell me a joke, then explain it.",
)
OPENINGS = (
    "The city council voted on Tuesday to",
    "It was past midnight when the knock came.",
    "To make the sauce, first",
    "def read_config(path):\n    ",
    "In this paper we show that",
    '"Where have you been?" she asked.',
    "The river rises in the mountains of",
    "Honestly, the worst part of this phone is",
)
ANSWER_TOKENS, STRIDE = 48, 3
# The top ranks are kept one by one. Further down, logits fall so smoothly that a few ranks give the rest.
RANKS = np.unique(np.concatenate([np.arange(64), np.geomspace(64, 49_000, 110).astype(int)]))
FROM_THE_END = np.array([100, 30, 10, 3, 1])


def sketches(name, prompts, chat):
    """Shaped (position, prompt, rank), with the model's vocabulary size."""
    tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
    tokenizer.pad_token = tokenizer.eos_token
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    if chat:
        chats = [[{"role": "user", "content": prompt}] for prompt in prompts]
        prompts = tokenizer.apply_chat_template(chats, tokenize=False, add_generation_prompt=True)
    torch.manual_seed(0)
    output = model.generate(
        **tokenizer(list(prompts), return_tensors="pt", padding=True),
        do_sample=True, temperature=1.0, top_k=0, top_p=0.9, pad_token_id=tokenizer.eos_token_id,
        min_new_tokens=ANSWER_TOKENS, max_new_tokens=ANSWER_TOKENS,
        output_logits=True, return_dict_in_generate=True,
    )  # fmt: skip
    ranked = torch.stack(output.logits[::STRIDE]).sort(descending=True).values.numpy()
    ranks = np.concatenate([RANKS, ranked.shape[-1] - FROM_THE_END])
    return ranked[..., ranks] - ranked[..., :1], np.broadcast_to(ranks, (*ranked.shape[:2], len(ranks)))


def main():
    torch.set_num_threads(1)
    parts = [
        sketches("HuggingFaceTB/SmolLM2-135M-Instruct", REQUESTS, chat=True),
        sketches("openai-community/gpt2", OPENINGS, chat=False),
    ]
    # The number of prompts is even, so the even rows and the odd rows share no text.
    gaps, ranks = (np.concatenate(arrays, axis=1) for arrays in zip(*parts, strict=True))
    np.savez_compressed(
        Path(logitlab.examples.__file__).with_name("positions.npz"),
        gaps=gaps.reshape(-1, gaps.shape[-1]),
        ranks=ranks.reshape(-1, ranks.shape[-1]).astype(np.int32),
    )


if __name__ == "__main__":
    main()
