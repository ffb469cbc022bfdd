"""What an engine is. Each file in `engines` declares one."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from logitlab.core.ranges import Range
from logitlab.sampling.catalog import SAMPLERS
from logitlab.sampling.rules import Rules


@dataclass(frozen=True, eq=False)
class Engine:
    name: str
    version: str
    order: tuple[str, ...]  # also the samplers that it has
    defaults: Mapping[str, float] = field(default_factory=dict)
    rules: Rules = field(default_factory=Rules)
    accepts: Mapping[str, Range] = field(default_factory=dict)  # where narrower than logitlab's range
    refuses_zero: tuple[str, ...] = ()
    has_min_keep: bool = True


NO_ENGINE = Engine("none", "", tuple(SAMPLERS))
