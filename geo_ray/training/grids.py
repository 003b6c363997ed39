"""The trials of a sweep: a grid of settings, or the fusion network with fields left out."""

import itertools
import math
from typing import Any, NamedTuple

from geo_ray.config import Config, flatten, read_toml
from geo_ray.errors import UsageError

# Both published values of each size in Table 1 of Ebrahimi et al. (2018).
TABLE_1: dict[str, Any] = {
    "encoder.kind": "fusion",
    "encoder.text_embedding": [200, 300],
    "encoder.network_embedding": [200, 400],
    "encoder.metadata_embedding": [100, 200],
    "encoder.lstm_size": [100, 200],
    "encoder.attention_size": [200, 400],
}
# The data is prepared once, so a trial cannot change what is read or who is held out.
SWEEPABLE = (
    *("encoder.", "evidence.", "ranker.", "graph.enabled", "graph.min_users", "graph.max_accounts"),
    *(f"entities.{name}" for name in ("finder", "context", "all_regions", "representation", "position")),
    *("regions.min_users", "regions.max_classes", "train.seed"),
)
MOST_TRIALS = 10_000


class Trial(NamedTuple):
    settings: dict[str, Any]
    columns: dict[str, Any]  # what tells it from the others in the table


def grid_trials(grid: str) -> list[Trial]:
    """Every combination of the settings that are lists."""
    given = TABLE_1 if grid == "table1" else dict(flatten(read_toml(grid)))
    known = dict(flatten(Config().model_dump()))
    if fixed := [key for key in given if key in known and not key.startswith(SWEEPABLE)]:
        raise UsageError(f"{grid}: all trials share `{fixed[0]}`, so give it as an option or with --set.")
    axes = {key: values for key, values in given.items() if isinstance(values, list)}
    count = math.prod(map(len, axes.values())) if axes else 0
    if not 0 < count <= MOST_TRIALS:
        raise UsageError(
            f"{grid} makes {count:,} trials; a sweep has 1 to {MOST_TRIALS:,}. "
            "A grid gives settings a list of values each, as in encoder.width = [32, 64]."
        )
    points = (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))
    return [Trial(given | point, point) for point in points]


def ablation_trials(config: Config) -> list[Trial]:
    """Table 3 of the paper, where a field alone has no hidden layer, and the full model less each field."""
    if config.encoder.kind != "fusion" or config.evidence.enabled:
        raise UsageError(
            "`ablate` takes fields from the fusion network, alone: evidence would still read them. "
            "Use --preset fusion-wnut or fusion-twitterus."
        )
    fields = config.encoder.fields
    models = {
        "full": fields,
        **{f"only {field}": [field] for field in fields},
        "only metadata": [field for field in fields if field not in ("text", "network")],
        **{f"without {field}": [other for other in fields if other != field] for field in fields},
    }
    return [
        Trial({"encoder.fields": own, "encoder.hidden": None if len(own) > 1 else "none"}, {"model": name})
        for name, own in models.items()
        if own
    ]
