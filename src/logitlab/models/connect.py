"""From what the user named to a model that answers."""

from dataclasses import dataclass, field, replace

from logitlab.core.progress import Progress, silent
from logitlab.errors import LogitlabError
from logitlab.models import toy
from logitlab.models.base import Model


@dataclass(frozen=True)
class ModelSpec:
    model: str | None = None
    url: str | None = None
    chat: bool = False
    # These two may hold secrets, so they are never shown or saved.
    extra_body: str | None = field(default=None, repr=False)  # JSON, added to each request
    proxy: str | None = field(default=None, repr=False)
    is_second_server: bool = False  # it then has a key and headers of its own

    def beside(self, first_url: str | None) -> "ModelSpec":
        """As the second of two models. What is private to the first's server never goes to another."""
        from logitlab.models.server.access import origin

        if self.url and first_url and origin(self.url) != origin(first_url):
            return replace(self, extra_body=None, is_second_server=True)
        return self


def open_model(spec: ModelSpec, progress: Progress = silent) -> Model:
    # Each kind is imported only when it is wanted: one brings httpx, the other torch.
    if spec.url:
        from logitlab.models.server.model import ServerModel

        return ServerModel(
            spec.url, spec.model, spec.chat, spec.extra_body, spec.proxy, spec.is_second_server
        )
    if spec.model and spec.model != toy.NAME:
        from logitlab.models.local.model import load_model

        return load_model(spec.model, spec.chat, progress)
    if spec.chat:
        raise LogitlabError("the toy model has no chat template", hint="Name a chat model or a server")
    return toy.ToyModel()
