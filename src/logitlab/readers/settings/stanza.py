"""One set of settings as a file gives it, before it is known what they mean."""

from dataclasses import dataclass

from logitlab.readers.settings.vocabulary import is_setting
from logitlab.sampling.engine import Engine, Fields


@dataclass(frozen=True)
class Stanza:
    fields: Fields  # with keys in snake case
    kind: str  # such as "LM Studio preset"
    engine: Engine | None = None  # the one that the file is meant for, if it shows
    label: str = ""  # tells it from the file's other stanzas: a model's name, say
    notes: tuple[str, ...] = ()
    fault: str = ""  # why it cannot be used, which matters only if it is the one chosen
    completes_order: bool = False  # its program adds the samplers that an order leaves out

    @property
    def has_settings(self) -> bool:
        return any(map(is_setting, self.fields))
