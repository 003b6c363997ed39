"""Every setting, typed: a preset, then a TOML file, then single overrides."""

import difflib
import re
import tomllib
from collections.abc import Iterator, Mapping
from datetime import datetime
from importlib.resources import files
from os import PathLike, fspath
from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from geo_ray.errors import UsageError

Unit = Literal["user", "post"]
By = Literal["user", "post", "author"]
OutputFormat = Literal["parquet", "geoparquet", "csv", "jsonl"]
LabelRule = Literal["central", "first", "majority"]
Representation = Literal["none", "MentionVec", "EntityVec", "ConvertedEntityVec", "ConvertedBERTVec"]
# The fields of Ebrahimi et al. (2018), by the kind of layer that reads them.
WORDED_FIELDS = "text", "location", "description", "name", "timezone"
CATEGORY_FIELDS = "language", "time", "utc_offset", "links", "source"
FUSION_FIELDS = *WORDED_FIELDS, "network", *CATEGORY_FIELDS
# Among a transformer's tokens: the markers of Yamamoto and Inui (2024), and the place of an entity's vector.
START, END, MENTION, VECTOR = -1, -2, -3, -4
# In the bag encoder, the commonest token counts as if it had this rank.
COMMONEST = 10
# The input that tells examples apart by their content.
KEYS = "keys"


def _listed(value: Any) -> Any:
    """`a,b` and `["a,b", "c"]` are lists too."""
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple):
        return value
    return list(dict.fromkeys(part.strip() for item in items for part in str(item).split(",") if part.strip()))


Names = Annotated[list[str], BeforeValidator(_listed)]


def _fusion_fields(names: list[str]) -> list[str]:
    if not names or set(names) - set(FUSION_FIELDS):
        raise ValueError(f"choose among {', '.join(FUSION_FIELDS)}")
    return [field for field in FUSION_FIELDS if field in names]


def _representation(name: Any) -> Any:
    """`converted-bert-vec` is ConvertedBERTVec."""
    plain = re.sub(r"[-_ ]", "", str(name)).lower()
    return next((own for own in get_args(Representation) if own.lower() == plain), name)


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class InputConfig(Section):
    columns: dict[str, str] = {}  # our name: the table's
    encoding: str = "utf-8"
    date_format: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    keep: Names = []
    exclude: str | None = None  # a file of the posts and users to forget
    # What makes a table one of posts: other names for its columns, those it needs one of, and what to say without.
    synonyms: ClassVar = {"latitude": "lat", "longitude": "lon", "lng": "lon", "long": "lon", "post_id": "id"}
    needs: ClassVar = {"text", "user_location"}
    lack: ClassVar = "has no `text` or `user_location` column. {has} Name one: --column text=NAME."
    takes_provinces: ClassVar = False


class ScoredInput(InputConfig):
    """The centre of a small province is no city to learn or to answer with, but it is near enough to score against."""

    takes_provinces: ClassVar = True


class LabelsConfig(Section):
    file: str | None = None  # a table that replaces the geotags
    rule: LabelRule = "central"


class RegionsConfig(Section):
    scheme: str | None = None  # cities, kdtree, prefectures or a GeoJSON file; unset, the model's own, else cities
    key: str = "name"
    min_users: PositiveInt = 3
    max_classes: PositiveInt = 2000
    cell_users: PositiveInt = 50


class OutputConfig(Section):
    format: OutputFormat = "parquet"
    within: Annotated[Names, AfterValidator(lambda codes: [code.upper() for code in codes])] = []
    min_confidence: float = Field(default=0, ge=0, le=1)
    elsewhere: float = Field(default=0.5, ge=0, le=1)  # how many a regional model expects to be strangers


class Schedule(Section):
    epochs: PositiveInt
    min_steps: PositiveInt  # a small corpus gets more epochs
    batch_size: PositiveInt
    max_epoch_steps: PositiveInt = 1000  # a large corpus gets larger batches
    learning_rate: PositiveFloat
    weight_decay: float = Field(ge=0)
    anneal: bool = True  # warm the learning rate up, then let it fall to nothing
    mixed_precision: bool = False  # where the hardware has it


class EncoderConfig(Schedule):
    kind: Literal["bag", "fusion", "transformer"] = "bag"
    max_tokens: PositiveInt = 200_000
    min_count: PositiveInt = 1  # the uses that a word needs
    folds: int = Field(default=4, ge=2)
    share_by_area: bool = True  # a class learns from the rest of its state and country
    smoothing: float | None = Field(default=None, ge=0, lt=1)  # unset, 0.3, or 0 among areas that the user names
    smoothing_km: PositiveFloat = 100
    epochs: PositiveInt = 6
    min_steps: PositiveInt = 100
    max_epoch_steps: PositiveInt = 128
    batch_size: PositiveInt = 256
    learning_rate: PositiveFloat = 0.005
    weight_decay: float = Field(default=0.05, ge=0)
    # The bag.
    width: PositiveInt | None = None  # unset, 64, or 128 for a small vocabulary
    rarity: float = Field(default=2, ge=0)  # how much more a rare token counts
    field_dropout: float = Field(default=0.15, ge=0, lt=1)
    token_dropout: float = Field(default=0.2, ge=0, lt=1)
    # The fusion network.
    fields: Annotated[Names, AfterValidator(_fusion_fields)] = list(FUSION_FIELDS)
    text_embedding: PositiveInt = 200
    network_embedding: PositiveInt = 200
    metadata_embedding: PositiveInt = 100
    lstm_size: PositiveInt = 100
    attention_size: PositiveInt = 200
    category_size: PositiveInt = 50
    hidden: Literal["relu", "softmax", "none"] = "relu"
    dropout: float = Field(default=0.2, ge=0, lt=1)
    word2vec: bool = True
    # The transformer. Its `dropout` is that before the classifier.
    name: str = "tohoku-nlp/bert-base-japanese-v3"  # on the Hugging Face Hub, or a folder
    max_length: int = Field(default=512, ge=16)
    layer_rates: list[PositiveFloat] = [5e-6, 1e-5, 2e-5, 5e-5]  # for the top layers; those below them are frozen
    attention_dropout: bool = False  # it rules out the fused attention kernel, which slows a CPU
    cache_megabytes: int = Field(default=2000, ge=0)  # of what the frozen layers make, in each worker


class EntitiesConfig(Section):
    kb: str | None = None  # unset, the model's own, else the gazetteer
    finder: Literal["dictionary", "ginza"] | None = None  # unset, the model's own, else the dictionary
    context: bool = True  # the other mentions and the profile help to choose among a mention's candidates
    all_regions: bool = True  # an entity counts for each region that it touches, and not only for its first
    districts: bool = True  # the names in Japan's postal directory are evidence too
    # How the transformer is told of them.
    representation: Annotated[Representation, BeforeValidator(_representation)] = "none"
    position: Literal["concat", "infuse"] = "concat"

    @property
    def has_vectors(self) -> bool:
        return self.representation not in ("none", "ConvertedBERTVec")

    def are_used(self, with_evidence: bool) -> bool:
        return with_evidence or self.representation != "none"

    def needs_ginza(self, with_evidence: bool) -> bool:
        return self.finder == "ginza" and self.are_used(with_evidence)


class EvidenceConfig(Section):
    enabled: bool = True  # without it, the encoder's likeliest class is the answer


class GraphConfig(Section):
    enabled: bool = True
    known_users: str | None = None
    min_users: PositiveInt = 1  # the geotagged users who must mention an account for a model to keep it
    max_accounts: PositiveInt = 1_000_000


class RankerConfig(Schedule):
    max_examples: PositiveInt = 100_000
    field_dropout: float = Field(default=0.3, ge=0, lt=0.5)
    epochs: PositiveInt = 10
    min_steps: PositiveInt = 500
    batch_size: PositiveInt = 256
    learning_rate: PositiveFloat = 0.01
    weight_decay: float = Field(default=0.1, ge=0)


class TrainConfig(Section):
    workers: PositiveInt | None = None  # unset, one for each GPU, else one for each machine
    dev_share: float = Field(default=0.1, gt=0, lt=1)
    calibration_share: float = Field(default=0.15, gt=0, lt=1)
    seed: int = 0


class TuneConfig(Section):
    metric: Literal["accuracy", "acc161"] = "accuracy"
    early_stopping: bool = False


class RuntimeConfig(Section):
    engine: Literal["auto", "ray", "process"] = "auto"
    address: str | None = None
    split_bytes: PositiveInt = 64 << 20
    state: str | None = None  # the folder to keep working state in; unset, the one that holds the output
    posts_per_save: PositiveInt = 500_000  # how many `locate` reads for each CPU before it saves its progress
    checkpoint_seconds: float = Field(default=30, ge=0)  # the least training between two checkpoints


class Config(Section):
    by: By | None = None
    input: InputConfig = InputConfig()
    labels: LabelsConfig = LabelsConfig()
    regions: RegionsConfig = RegionsConfig()
    output: OutputConfig = OutputConfig()
    encoder: EncoderConfig = EncoderConfig()
    entities: EntitiesConfig = EntitiesConfig()
    evidence: EvidenceConfig = EvidenceConfig()
    graph: GraphConfig = GraphConfig()
    ranker: RankerConfig = RankerConfig()
    train: TrainConfig = TrainConfig()
    tune: TuneConfig = TuneConfig()
    runtime: RuntimeConfig = RuntimeConfig()

    @property
    def uses_graph(self) -> bool:
        return self.evidence.enabled and self.graph.enabled

    @property
    def uses_entities(self) -> bool:
        own = self.entities
        return bool(own.kb) or own.representation != "none" or own.needs_ginza(self.evidence.enabled)


# The settings that have an option of their own, on the command line and in Python.
OPTIONS = {
    "by": "by",
    "columns": "input.columns",
    "encoding": "input.encoding",
    "since": "input.since",
    "until": "input.until",
    "keep": "input.keep",
    "exclude": "input.exclude",
    "labels": "labels.file",
    "known_users": "graph.known_users",
    "kb": "entities.kb",
    "regions": "regions.scheme",
    "region_key": "regions.key",
    "format": "output.format",
    "within": "output.within",
    "min_confidence": "output.min_confidence",
    "address": "runtime.address",
    "state": "runtime.state",
}


def load_config(
    preset: str = "default", config: object = None, settings: Mapping[str, Any] | None = None, **options: Any
) -> Config:
    """A preset, a TOML file, `settings` by dotted key, then OPTIONS. None leaves a setting alone."""
    if unknown := options.keys() - OPTIONS.keys():
        raise UsageError(f"There is no option `{min(unknown)}`. The options are: {', '.join(OPTIONS)}.")
    presets = {entry.name.removesuffix(".toml"): entry for entry in (files("geo_ray") / "presets").iterdir()}
    if preset not in presets:
        raise UsageError(f"There is no preset `{preset}`. The presets are: {', '.join(sorted(presets))}.")
    return with_settings(
        Config(),
        tomllib.loads(presets[preset].read_text()),
        read_toml(str(config)) if config else {},
        settings or {},
        {OPTIONS[name]: value for name, value in options.items()},
    )


def with_settings(config: Config, *layers: Mapping[str, Any]) -> Config:
    chosen = config.model_dump()
    known = dict(flatten(chosen))
    for key, value in (pair for layer in layers for pair in flatten(layer)):
        if key not in known:
            nearest = difflib.get_close_matches(key, known, n=1, cutoff=0)[0]
            raise UsageError(f"There is no setting `{key}`. Did you mean `{nearest}`?")
        if value is not None:
            section, _, name = key.rpartition(".")
            (chosen[section] if section else chosen)[name] = fspath(value) if isinstance(value, PathLike) else value
    try:
        return Config(**chosen)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        raise UsageError(f"`{key}` cannot be {fault['input']!r}. {fault['msg']}.") from error


def read_toml(file: str) -> dict[str, Any]:
    try:
        with open(file, encoding="utf-8-sig") as stream:
            return tomllib.loads(stream.read())
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read the settings in {file}: {error}") from error


def flatten(settings: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, Mapping) and "." not in key:
            yield from ((f"{key}.{name}", inner) for name, inner in value.items())
        else:
            yield key, value
