"""The engines that logitlab knows, a file each. docs/engines.md has the evidence."""

from logitlab.engines import llama_cpp, ollama, transformers, vllm
from logitlab.errors import LogitlabError
from logitlab.sampling.engine import NO_ENGINE, Engine

_DECLARED = (
    transformers.ENGINE,
    llama_cpp.ENGINE,
    vllm.ENGINE,
    ollama.ENGINE,
)
ENGINES = {engine.name: engine for engine in _DECLARED}
COMPARED = ("transformers", "llama.cpp", "vllm", "ollama")  # side by side, unless others are asked for


def engine_named(name: object) -> Engine:
    key = "none" if name is None else str(name).strip().lower()
    if key == "none":
        return NO_ENGINE
    if key not in ENGINES:
        raise LogitlabError(f"there is no engine called {name!r}", hint=f"Choose from {', '.join(ENGINES)}")
    return ENGINES[key]
