"""What a recognised server does with a request: its order, its defaults, and the settings that it drops."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from logitlab.engines import ENGINES
from logitlab.engines.fields import off_steps, request_for
from logitlab.sampling.catalog import SAMPLERS
from logitlab.sampling.engine import NO_ENGINE, Engine
from logitlab.sampling.settings import Settings
from logitlab.sampling.steps import Step


@dataclass(frozen=True)
class KnownServer:
    stock: Engine  # with the defaults of this endpoint and version
    own: Engine  # the same, with what launch flags or the model's file changed
    drops: tuple[str, ...] = ()  # samplers whose fields this endpoint ignores
    way_round_drops: str = ""

    def expected(self, asked: Settings) -> list[Settings]:
        """The theories that count as doing what was asked, the likeliest first.

        A request has no order, so the engine's will do. So will the plain one, since an engine's order can
        depend on its version, its launch flags and the model.
        """
        if asked.engine is NO_ENGINE:
            return [_in_order(asked, self.stock, ENGINES.get(self.stock.name, NO_ENGINE)), asked]
        if asked.engine.name != self.stock.name:
            return [asked]
        theory = replace(_with_defaults(asked.given, self.stock), engine=asked.engine)
        if not any(step.is_default for step in asked.chain):  # the whole chain was spelled out
            penalties = tuple(step for step in theory.active if step.is_default and step.sampler.moves_tokens)
            asked = replace(asked, chain=(*penalties, *asked.chain))
            return [_in_order(asked, self.stock, asked.engine), asked]
        return [theory, _in_order(theory, NO_ENGINE, asked.engine)]

    def really_runs(self, asked: Settings) -> list[Settings]:
        """With its own defaults for what was not sent or is dropped, in each order that it may have."""
        theory = _with_defaults([step for step in asked.given if step.name not in self.drops], self.own)
        return [theory, _in_order(theory, NO_ENGINE, self.own)]

    def dropped(self, asked: Settings) -> list[Step]:
        """The settings that were sent in vain."""
        ignored = (step for step in asked.given if step.name in self.drops and not step.bypassed)
        return [step for step in ignored if step.value != self.own.defaults.get(step.name, step.sampler.off)]

    def unasked(self, theory: Settings) -> list[Step]:
        """The defaults that it applies and that the theory lacks."""
        expected = {step.name for step in theory.active}
        runs = self.really_runs(theory)[0].active
        return [step for step in runs if step.is_default and step.name not in expected]

    def switch_off(self, names: Sequence[str], asked: Settings) -> str:
        """A remedy that this server obeys, for samplers that are on unasked."""
        if not self.dropped(asked) and not set(names) & set(self.drops):
            return f"Send {off_fields(names, self.own)}"
        # Another endpoint has other defaults, so everything that can be on there is switched off.
        given = {step.name for step in asked.given}
        names = [name for name in self.own.hidden if name not in given]
        way_round = self.way_round_drops[:1].upper() + self.way_round_drops[1:]
        return f"{way_round}, and send {off_fields(names, self.own)}" if names else way_round


def acceptable_theories(server: KnownServer | None, asked: Settings) -> list[Settings]:
    return server.expected(asked) if server else [asked]


def _with_defaults(given: Iterable[Step], engine: Engine) -> Settings:
    """With every default of the engine, where `Settings.of` adds only the common ones."""
    settings = Settings.of(given, engine)
    for name, value in engine.defaults.items():
        if not settings.step(name):
            settings = settings.with_step(Step(name, value, is_default=True))
    return settings


def off_fields(names: Sequence[str], engine: Engine) -> str:
    """As a request has them, and as logitlab's flags."""
    fields = request_for(off_steps(names), engine).fields
    written = ", ".join(f"{json.dumps(key)}: {value:g}" for key, value in fields.items())
    flags = " ".join(f"{SAMPLERS[name].flag} {SAMPLERS[name].off:g}" for name in names)
    return f"{written} to switch {'them' if len(names) > 1 else 'it'} off ({flags})"


def _in_order(settings: Settings, order_of: Engine, rules_of: Engine) -> Settings:
    order = (*order_of.order, *SAMPLERS)
    return Settings(tuple(sorted(settings.chain, key=lambda step: order.index(step.name))), rules_of)
