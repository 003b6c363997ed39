"""The options that commands share."""

import tomllib
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from geo_ray.errors import UsageError

if TYPE_CHECKING:
    from geo_ray.config import Config


@Parameter(name="*", group="Input and settings")
@dataclass(kw_only=True)
class Settings:
    encoding: str | None = None
    """The encoding of text files, if it is not UTF-8."""
    config: str | None = None
    """A TOML file of settings."""
    settings: Annotated[list[str], Parameter(name="--set")] = field(default_factory=list)
    """One setting, as in encoder.epochs=10. Repeat it for several."""
    address: str | None = None
    """A Ray cluster to run on. The default is RAY_ADDRESS, or else this machine alone."""

    def to_config(self, **options: Any) -> "Config":
        from geo_ray.config import load_config

        shared = asdict(self)
        columns = _pairs("--column", shared.pop("column", [])) or None
        settings = {key: _typed(value) for key, value in _pairs("--set", shared.pop("settings")).items()}
        return load_config(settings=settings, columns=columns, **shared, **options)


@Parameter(name="*", group="Input and settings")
@dataclass(kw_only=True)
class Common(Settings):
    column: list[str] = field(default_factory=list)
    """Which of a table's columns is one of ours, as in text=body. Repeat it for several."""
    since: str | None = None
    """Use only posts from this date or time on (UTC), as in 2020-02-01."""
    until: str | None = None
    """Use only posts before this date or time."""
    exclude: str | None = None
    """A file of post ids and user ids to forget, one on each line."""

    def as_arguments(self) -> list[str]:
        """As they would be typed."""
        given = {"set" if name == "settings" else name: value for name, value in asdict(self).items() if value}
        listed = {name: value if isinstance(value, list) else [value] for name, value in given.items()}
        return [word for name, values in listed.items() for value in values for word in (f"--{name}", value)]


@Parameter(name="*", group="Places")
@dataclass(kw_only=True)
class Regions:
    regions: str | None = None
    """cities, kdtree, prefectures, or a GeoJSON file of your own areas. The default is the model's, or cities."""
    region_key: str | None = None
    """The GeoJSON property that names each area. The default is `name`."""
    kb: str | None = None
    """A knowledge base that `kb build` made. The default is the model's, or else the gazetteer."""


@Parameter(name="*", group="Training")
@dataclass(kw_only=True)
class Learning:
    by: Literal["user", "post"] | None = None
    """Learn users' homes (the default), or where single posts were written."""
    preset: str | None = None
    """The settings to start from: default, fusion-twitterus, fusion-wnut or bert."""
    dev: Annotated[list[str], Parameter(consume_multiple=True)] = field(default_factory=list)
    """Geotagged posts to report on. The default is a tenth of the users, held out."""
    labels: str | None = None
    """A table of user,lat,lon or user,region, to use in place of the geotags."""
    known_users: str | None = None
    """A table of user,lat,lon: accounts whose place is known, though the input has none of their posts."""
    state: str | None = None
    """The folder for prepared data, which holds post text, and checkpoints. The default is beside --out."""

    def to_config(self, common: Common, regions: Regions, preset: str = "default") -> "Config":
        own = {"by": self.by, "preset": self.preset or preset, "labels": self.labels, "known_users": self.known_users}
        return common.to_config(**own, state=self.state, **asdict(regions))


def _pairs(option: str, given: list[str]) -> dict[str, str]:
    if malformed := [pair for pair in given if "=" not in pair]:
        raise UsageError(f"{option} takes NAME=VALUE, not `{malformed[0]}`.")
    return {name.strip(): value for name, value in (pair.split("=", 1) for pair in given)}


def _typed(value: str) -> Any:
    try:
        return tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return value
