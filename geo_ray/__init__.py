"""Place social-media users and posts at city or region level. Heavy imports happen on use."""

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

from geo_ray.errors import Outage, UsageError

if TYPE_CHECKING:
    from ray.data import Dataset

    from geo_ray.config import By
    from geo_ray.locator import Locator

__all__ = ["Outage", "UsageError", "load", "locate", "train"]
Paths = str | PathLike | Sequence[str | PathLike]


def load(model: str | PathLike | None = None, **options: Any) -> "Locator":
    """A trained model or, with no path, the built-in one. The options are those of `geo-ray locate`."""
    from geo_ray.config import load_config
    from geo_ray.locator import Locator
    from geo_ray.saved_model import load_model

    return Locator(load_model(model), load_config(**options))


def locate(posts: "Dataset", locator: "Locator | None" = None, by: "By | None" = None) -> "Dataset":
    """Locate a Ray dataset of tweets or of a table's rows, on the Ray that it belongs to."""
    from geo_ray.pipelines.datasets import locate_dataset

    return locate_dataset(posts, locator or load(), by)


def train(inputs: Paths, out: str | PathLike, dev: Paths = (), replace: bool = False, **options: Any) -> "Locator":
    """Train a model, save it in `out` and return it. The options are those of `geo-ray train`."""
    from geo_ray.config import load_config
    from geo_ray.pipelines.train import train_model

    train_model(_paths(inputs), str(out), load_config(**options), _paths(dev), replace)
    return load(out)


def _paths(paths: Paths) -> list[str]:
    return [str(path) for path in ([paths] if isinstance(paths, str | PathLike) else paths)]
