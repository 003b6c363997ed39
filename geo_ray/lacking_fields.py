"""Which fields a model leans on, and which of them an archive lacks."""

from collections.abc import Mapping

from geo_ray.config import Config
from geo_ray.saved_model import Model

# The share of posts that have a field: enough to have learnt from, and too few to go by.
USUAL, RARE = 0.3, 0.05
_ALWAYS_READ = "text", "user_location"
_OF_THE_DEFAULT = *_ALWAYS_READ, "user_description", "user_timezone", "lang"
_OF_FUSION = {
    "text": "text",
    **{name: f"user_{name}" for name in ("location", "description", "name", "timezone", "utc_offset")},
    "source": "source",
}


def fields_leant_on(config: Config, shares: Mapping[str, float]) -> list[str]:
    """Those that tell a model of this kind most, if its training data had them."""
    read: set[str] = set(_OF_THE_DEFAULT if config.evidence.enabled or config.encoder.kind == "bag" else ())
    if config.encoder.kind == "transformer":
        read |= set(_ALWAYS_READ)
    if config.encoder.kind == "fusion":
        read |= {_OF_FUSION[name] for name in config.encoder.fields if name in _OF_FUSION}
    return [name for name, share in shares.items() if name in read and share >= USUAL]


def warning_of_lack(model: Model, shares: Mapping[str, float]) -> str | None:
    lacking = [name for name in model.training.get("leans_on", _ALWAYS_READ) if shares.get(name, 0) < RARE]
    if not lacking:
        return None
    listed = ", ".join(f"`{name}` ({shares.get(name, 0):.0%} of posts)" for name in lacking)
    return (
        f"The model leans on fields that this input lacks: {listed}. Expect fewer and poorer answers. If a table has "
        f"them under other names, add --column {lacking[0]}=NAME; a file of profiles can be given as a further input."
    )
