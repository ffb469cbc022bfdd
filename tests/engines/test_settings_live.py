import shlex

import httpx
import pytest

from logitlab.engines.export import write_settings
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import parse_chain
from tests.servers.llama import llama_server

pytestmark = pytest.mark.models


def test_llama_server_reads_the_exported_flags_as_meant(tmp_path):
    chain = parse_chain(
        "logit_bias=5=2.5/6=-inf,repetition_penalty=1.25,dynamic_temperature=1.5:range=0.5:exponent=2,"
        "xtc=0.25:chance=0.5,typical_p=0.75,top_n_sigma=2"
    )
    flags, notes = write_settings(Settings(chain), "llama.cpp")
    with llama_server(tmp_path, *shlex.split(flags)) as url:
        request = {"prompt": "the", "n_predict": 1, "seed": 1}
        reply = httpx.post(url.removesuffix("/v1") + "/completion", json=request, trust_env=False)
    used = reply.json()["generation_settings"]
    expected = {
        "samplers": ["penalties", "temperature", "xtc", "typ_p", "top_n_sigma"],
        "repeat_penalty": 1.25,
        "temperature": 1.5,
        "dynatemp_range": 0.5,
        "dynatemp_exponent": 2,
        "xtc_threshold": 0.25,
        "xtc_probability": 0.5,
        "typical_p": 0.75,
        "top_n_sigma": 2,
    }
    assert {key: used[key] for key in expected} == expected
    assert any("ignores --logit-bias" in note for note in notes) == (not used["logit_bias"])
