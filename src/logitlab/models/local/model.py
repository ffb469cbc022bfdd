"""Any Hugging Face causal model, run here. The only file that imports torch or transformers, and lazily."""

import inspect
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logitlab.core.progress import Progress, silent
from logitlab.errors import Cancelled, LogitlabError
from logitlab.models.local.faults import load_fault, missing_extra
from logitlab.models.local.tokenizer import Tokenizer
from logitlab.text.source import Chosen, Position

MAX_LOGITS = 2**28  # held at once for a scored text: 1 GiB


class LocalModel:
    def __init__(self, name: str, network: Any, tokenizer: Any, chat: bool = False) -> None:
        self.name = name
        self.network = network
        config = network.config.get_text_config()
        self._context: int | None = getattr(config, "max_position_embeddings", None)
        takes = inspect.signature(network.forward).parameters
        self._trims = "logits_to_keep" in takes
        # transformers renamed the argument, and a model can swallow the wrong name and forget its context.
        self._cache_name = next((name for name in ("cache", "past_key_values") if name in takes), "")
        self._cache: Any = None
        self._cached_ids: list[int] = []
        # Only a pass tells the true width: heads are padded, and configs do not always say so.
        size = self._forward([0], 1).shape[1]
        self._tokenizer = Tokenizer(tokenizer, size, chat)
        self._prompt_ids = lru_cache(maxsize=1)(self._tokenizer.prompt_ids)
        ends = network.generation_config.eos_token_id
        ends = [*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id]
        self._stops = frozenset(end for end in ends if end is not None and end < size)

    def next_position(self, prompt: str, taken: Sequence[Chosen], progress: Progress = silent) -> Position:
        progress(f"Running {self.name}")
        prompt_ids = self._prompt_ids(prompt) or [self._tokenizer.start_id()]
        ids = prompt_ids + [index for chosen in taken for index in self._tokenizer.ids_of(chosen)]
        position = self._position(self._forward(ids, 1)[0])
        return position if taken else _opening(position, prompt, prompt_ids)

    def read_text(self, prompt: str, text: str, progress: Progress = silent) -> tuple[Position, ...]:
        progress(f"Running {self.name}")
        prompt_ids, ids = self._prompt_ids(prompt), self._tokenizer.ids_after(prompt, text)
        if ids and not prompt_ids:
            prompt, prompt_ids, ids = self._tokenizer.tokens[ids[0]], ids[:1], ids[1:]
        if not ids:
            raise LogitlabError(
                "the text has no token to score", hint="Give two tokens or more, or a prompt before the text"
            )
        self._check_context(len(prompt_ids) + len(ids) - 1)
        if len(ids) > (most := MAX_LOGITS // len(self._tokenizer.tokens)):
            raise LogitlabError(
                f"the text has {len(ids):,} tokens, and this vocabulary allows {most:,} at once",
                hint="Score it in parts, with what comes before each part as its prompt",
            )
        rows = map(self._position, self._forward(prompt_ids + ids[:-1], len(ids)))
        first, *rest = (replace(row, chosen=row.choose(index)) for row, index in zip(rows, ids, strict=True))
        return (_opening(first, prompt, prompt_ids), *rest)

    def close(self) -> None:
        self._cache, self._cached_ids = None, []

    def _position(self, logits: NDArray[np.float32]) -> Position:
        return Position(self._tokenizer.tokens, logits, pieces=self._tokenizer.pieces, stops=self._stops)

    def _check_context(self, length: int) -> None:
        if self._context and 0 < self._context < length:
            raise LogitlabError(
                f"the context is full: {self.name} reads {self._context:,} tokens, and this has {length:,}",
                hint="Shorten the prompt or the text, or step back",
            )

    def _forward(self, ids: list[int], rows: int) -> NDArray[np.float32]:
        """The logits after each of the last `rows` ids."""
        import torch

        self._check_context(len(ids))
        try:
            with torch.inference_mode():
                cache, reused = self._take_cache(ids[:-rows])
                output = self.network(
                    input_ids=torch.tensor([ids[reused:]], device=self.network.device),
                    use_cache=True,
                    **({self._cache_name: cache} if reused else {}),
                    **({"logits_to_keep": rows} if self._trims else {}),
                )
                logits: NDArray[np.float32] = output.logits[0, -rows:].float().cpu().numpy()
        except (RuntimeError, IndexError, MemoryError) as error:
            raise LogitlabError(
                f"{self.name} failed on {len(ids):,} tokens ({str(error).partition(chr(10))[0][:200]})",
                hint="Try a shorter text or a smaller model",
            ) from None
        if (cache := getattr(output, self._cache_name, None)) is not None:
            self._cache, self._cached_ids = cache, ids
        # A view would keep every row of the pass alive for as long as the position lives.
        return logits if self._trims else logits.copy()

    def _take_cache(self, ids: list[int]) -> tuple[Any, int]:
        """The cache, cut back to what it shares with `ids`, and that length.

        A pass changes the cache in place, so it is given up until the pass has succeeded.
        """
        cache, cached = self._cache, self._cached_ids
        self._cache, self._cached_ids = None, []
        pairs = enumerate(zip(ids, cached, strict=False))
        shared = next((at for at, (new, old) in pairs if new != old), min(len(ids), len(cached)))
        if 0 < shared < len(cached):
            try:
                cache.crop(shared - len(cached))
            except (RuntimeError, ValueError, AttributeError):  # recurrent state, or a window that has slid
                return None, 0
        return cache, shared


def _opening(position: Position, prompt: str, prompt_ids: Sequence[int]) -> Position:
    return replace(position, prompt=prompt, prompt_ids=tuple(prompt_ids), starts_text=True)


def load_model(name: str, chat: bool = False, progress: Progress = silent) -> LocalModel:
    """From the Hub or a folder. Code that comes with a model is never run."""
    place = os.path.expanduser(name)
    if os.path.isfile(place) or (name.startswith(("/", ".", "~")) and not os.path.isdir(place)):
        raise LogitlabError(
            f"{name} is not a model folder",
            hint="Give the folder that holds config.json. Serve a GGUF file with llama-server and use --url",
        )
    progress("Importing torch and transformers")
    # The plain HTTP download calls back on each chunk, which is where it can be cancelled.
    os.environ.setdefault("HF_HUB_DISABLE_XET", "1")
    try:
        import torch
        from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
    except ImportError as error:
        raise missing_extra(error) from None

    device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    if "OMP_NUM_THREADS" not in os.environ:
        # With every core taken, torch's threads wait on one another whenever the screen repaints.
        torch.set_num_threads(max(1, min(torch.get_num_threads(), (os.cpu_count() or 1) - 1)))
    with _reporting(name, progress) as bar:
        progress(f"Looking for {name}")
        config = AutoConfig.from_pretrained(place, trust_remote_code=False)
        if config.is_encoder_decoder or any("MaskedLM" in kind for kind in config.architectures or ()):
            raise LogitlabError(f"{name} is not a causal language model", hint="Try distilbert/distilgpt2")
        progress(f"Loading the tokenizer of {name}")
        tokenizer = AutoTokenizer.from_pretrained(place, trust_remote_code=False)
        if not tokenizer.encode("a", add_special_tokens=False):
            raise LogitlabError(f"{name} has no tokenizer files", hint="Save the tokenizer beside the model")
        if chat and not tokenizer.chat_template:
            raise LogitlabError(f"{name} has no chat template", hint="Leave chat off, or name a chat model")
        progress(f"Loading {name}")
        network, loading = AutoModelForCausalLM.from_pretrained(
            place,
            trust_remote_code=False,
            dtype=torch.float32 if device == "cpu" else "auto",  # half precision is slow and coarse on a CPU
            output_loading_info=True,
            tqdm_class=bar,
        )
        if missing := loading["missing_keys"]:
            raise LogitlabError(
                f"{name} has no weights for {min(missing)}, so its logits would be random",
                hint="Name a causal language model, such as distilbert/distilgpt2",
            )
        progress(f"Reading the vocabulary of {name}")
        return LocalModel(name, network.to(device).eval(), tokenizer, chat)


@contextmanager
def _reporting(name: str, progress: Progress) -> Iterator[type]:
    """Turn the libraries' bars into calls of `progress`, and their failures into our errors."""
    from huggingface_hub import utils as hub
    from transformers import logging

    cancelled = threading.Event()

    class Bar(hub.tqdm):  # type: ignore[misc]
        monitor_interval = 0

        def __init__(self, *args: Any, **kwargs: Any) -> None:
            self.in_bytes = kwargs.get("unit") == "B"
            super().__init__(*args, **kwargs | {"disable": True})

        def __iter__(self) -> Iterator[Any]:
            for item in self.iterable:
                self.update()
                yield item

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            doing = f"Downloading {name}: {self.n / 1e6:,.0f} MB" if self.in_bytes else f"Loading {name}"
            try:
                progress(doing, min(self.n / self.total, 1.0) if self.total else None)
            except Cancelled:
                cancelled.set()
                raise

    # tqdm's own lock starts a process, which fails when the app has replaced stderr.
    hub.tqdm.set_lock(threading.RLock())
    hub.logging.set_verbosity(hub.logging.CRITICAL)
    logging.set_verbosity(logging.CRITICAL)
    logging.disable_progress_bar()
    earlier = logging.set_tqdm_hook(lambda _, args, kwargs: Bar(*args, **kwargs))
    try:
        yield Bar
    except (Cancelled, LogitlabError):
        raise
    except Exception as error:  # a model's files can fail in any library's own way
        raise (Cancelled() if cancelled.is_set() else load_fault(name, error)) from error
    finally:
        logging.set_tqdm_hook(earlier)
