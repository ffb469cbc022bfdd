"""Where a source holds less than a chain needs."""

from logitlab.display.numbers import counted, percent
from logitlab.sampling.settings import Settings
from logitlab.text.source import Position, Source

# These look at the whole distribution, so they cut a top-N list in the wrong place.
NEED_THE_TAIL = ("top_p", "top_n_sigma", "typical_p", "epsilon", "eta", "top_h", "xtc", "dynamic_temperature")


def coverage_label(position: Position) -> str:
    """Empty for a whole distribution."""
    if not position.is_slice:
        return ""
    return "unknown mass" if position.covered is None else f"{percent(position.covered)} of the mass"


def source_warnings(source: Source, position: Position, settings: Settings) -> list[str]:
    """Where a sampler needs something that the source does not hold."""
    notes = []
    for step in settings.active:
        if position.is_slice and step.name in NEED_THE_TAIL:
            notes.append(f"{step.sampler.label} needs the unlisted tail, so a real engine would differ")
        if step.name == "repetition_penalty" and position.values != "logits":
            notes.append(f"The repetition penalty needs true logits, and these are {position.values}")
    if source.processed and settings.active:
        notes.append("These values were recorded after sampling, so the samplers now run a second time")
    if position.is_slice:
        listed = counted(len(position.tokens), "listed token")
        notes.append(f"Results are conditional on the {listed} ({coverage_label(position)})")
    return notes
