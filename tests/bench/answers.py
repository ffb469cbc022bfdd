"""A study against transformers' `generate`, and its memory over many long answers."""

import resource
import sys
from time import perf_counter

from logitlab.models.local.model import load_model
from logitlab.reports.study import conduct_study
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import parse_chain

CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEMPERATURES = (0.3, 0.7, 1.0, 1.3)
ANSWERS, TOKENS, MIN_P = 16, 20, 0.05
TARGETS = {"What is the capital of France?": 5, "Write a story.": 2.5}


def speed(clock=perf_counter) -> None:
    import torch
    from transformers import AutoTokenizer

    model, tokenizer = load_model(CHAT, chat=True), AutoTokenizer.from_pretrained(CHAT)

    def ours(prompt):
        over = [f"temperature={','.join(map(str, TEMPERATURES))}"]
        settings = Settings.of(parse_chain(f"min_p={MIN_P}"))
        conduct_study(model, [(prompt, None)], settings, over=over, answers=ANSWERS, max_tokens=TOKENS)

    def theirs(prompt):
        turn = [{"role": "user", "content": prompt}]
        inputs = tokenizer.apply_chat_template(turn, add_generation_prompt=True, return_tensors="pt")
        torch.manual_seed(0)
        for temperature in TEMPERATURES:
            model.network.generate(
                **inputs.to(model.network.device),
                do_sample=True,
                temperature=temperature,
                top_k=0,
                min_p=MIN_P,
                max_new_tokens=TOKENS,
                num_return_sequences=ANSWERS,
            )

    for prompt, target in TARGETS.items():
        seconds = []
        for side in (ours, theirs):
            start = clock()
            side(prompt)
            seconds.append(clock() - start)
        print(
            f"{prompt!r}, {torch.get_num_threads()} thread(s): study {seconds[0]:.1f} s, generate "
            f"{seconds[1]:.1f} s, {seconds[1] / seconds[0]:.1f}x as fast (target {target})"
        )


def memory(name: str = "distilbert/distilgpt2") -> None:
    """The peak so far after each tenth of 1,000 answers of 200 tokens. It takes many minutes on a CPU."""
    peaks = {}

    def note_peak(doing, fraction=None):
        peaks[int(10 * (fraction or 0))] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    model = load_model(name)
    never_ends = "/".join(f"{stop}=-inf" for stop in model.next_position("Once", ()).stops)
    settings = Settings.of(parse_chain(f"logit_bias={never_ends},top_k=40"))
    prompts = [("Once upon a time", None)]
    conduct_study(model, prompts, settings, answers=1000, max_tokens=200, progress=note_peak)
    print(f"{name}, peak MB after each tenth:", " ".join(f"{peak:.0f}" for peak in peaks.values()))


def main() -> None:
    speed()


if __name__ == "__main__":
    memory() if sys.argv[1:] == ["memory"] else main()
