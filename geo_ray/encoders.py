"""Encoders: a network, the inputs that it asks for, and its belief as evidence."""

import functools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from geo_ray.arrays import Ragged, in_tiles, kernel
from geo_ray.config import EncoderConfig
from geo_ray.features.bag import BagVocabulary, bag_tokens
from geo_ray.features.evidence import Pieces
from geo_ray.features.fusion import FusionVocabulary, fusion_tokens
from geo_ray.features.reading import Reading, in_batches
from geo_ray.features.sentence_pairs import SentencePairs
from geo_ray.features.vocabulary import Uses
from geo_ray.features.word2vec import word_vectors
from geo_ray.places.tables import Places
from geo_ray.posts.contacts import CONTACT_COLUMNS
from geo_ray.posts.habits import HABITS
from geo_ray.shards import Block

if TYPE_CHECKING:
    from torch import nn

    from geo_ray.models.batch import Batch

TOP_CLASSES, TOP_COUNTRIES = 12, 3
LEAST_BELIEF = 0.002
# From the inputs, the vocabulary and a seed to some of a network's first weights. Equal ones give the same.
Pretraining = Callable[[list[Block], np.ndarray, int], dict[str, np.ndarray]]


@dataclass(frozen=True)
class Blueprint:
    """What shapes an encoder's inputs and its network."""

    config: EncoderConfig
    vocabulary: np.ndarray  # hashes
    files: dict[str, bytes]  # a pretrained model's architecture and tokenizer
    entity_width: int | None  # of the vectors among its tokens


@dataclass(frozen=True)
class EncoderKind:
    """All that training and scoring need to know of an encoder."""

    tokens: Callable[[pl.DataFrame], Iterable[Uses]] | None  # from which its vocabulary is chosen
    inputs: Callable[[Blueprint], Callable[[Reading], Mapping[str, Ragged | np.ndarray]]]
    network: Callable[[Blueprint], "nn.Module"]  # inputs -> [subjects, its `width`]
    asks: tuple[str, ...] = ()  # further columns of subjects
    sequence: str | None = None  # the input whose length decides what a subject costs
    for_scoring: Callable[["nn.Module", EncoderConfig], None] = lambda network, config: None
    batch_bytes: int | None = None  # for one that needs much memory for each token
    pretraining: Callable[[EncoderConfig], Pretraining | None] = lambda config: None
    # The files and weights of a model that others trained.
    pretrained: Callable[[EncoderConfig], tuple[dict[str, bytes], dict[str, np.ndarray]]] = lambda config: ({}, {})


def _bag_network(plan: Blueprint) -> "nn.Module":
    from geo_ray.models.bag import BagEncoder

    return BagEncoder(plan.config, len(plan.vocabulary))


def _fusion_network(plan: Blueprint) -> "nn.Module":
    from geo_ray.models.fusion import FusionEncoder

    return FusionEncoder(plan.config, FusionVocabulary(plan.vocabulary).sizes)


def _transformer_network(plan: Blueprint) -> "nn.Module":
    from geo_ray.models.pretrained import architecture_in
    from geo_ray.models.transformer import TransformerEncoder

    return TransformerEncoder(plan.config, architecture_in(plan.files), plan.entity_width)


def _transformer_body(config: EncoderConfig) -> tuple[dict[str, bytes], dict[str, np.ndarray]]:
    from geo_ray.models.pretrained import fetch_pretrained

    files, weights = fetch_pretrained(config.name)
    return files, {f"body.{name}": values for name, values in weights.items()}


def _in_doubles(network: "nn.Module", config: EncoderConfig) -> None:
    """Sums that a library groups by the shape of the batch come out the same only so."""
    import torch

    # Embeddings are most of the memory, and each row's are summed in its own order.
    tables = [own for own in network.modules() if isinstance(own, torch.nn.Embedding | torch.nn.EmbeddingBag)]
    singles = [table.weight.data for table in tables]
    network.double()
    for table, weight in zip(tables, singles, strict=True):
        table.weight.data = weight


def _as_trained(network: "nn.Module", config: EncoderConfig) -> None:
    from geo_ray.models.step import best_device, half_precision

    network.to(best_device(), half_precision(best_device()) if config.mixed_precision else None)


@dataclass(frozen=True)
class _Word2Vec:
    width: int

    def __call__(self, inputs: list[Block], vocabulary: np.ndarray, seed: int) -> dict[str, np.ndarray]:
        tokens = FusionVocabulary(vocabulary).sizes["text"]
        return {"fields.text.embedding.weight": word_vectors(inputs, tokens, self.width, seed)}


ENCODERS = {
    "bag": EncoderKind(bag_tokens, lambda plan: BagVocabulary(plan.vocabulary), _bag_network),
    "fusion": EncoderKind(
        fusion_tokens,
        lambda plan: FusionVocabulary(plan.vocabulary),
        _fusion_network,
        asks=(*HABITS, *CONTACT_COLUMNS, "mentioners"),
        sequence="text",
        for_scoring=_in_doubles,
        batch_bytes=128 << 10,
        pretraining=lambda own: _Word2Vec(own.text_embedding) if own.word2vec and "text" in own.fields else None,
    ),
    "transformer": EncoderKind(
        None,
        lambda plan: SentencePairs(plan.files, plan.config.max_length),
        _transformer_network,
        sequence="tokens",
        for_scoring=_as_trained,
        pretrained=_transformer_body,
    ),
}


def to_batch(columns: Mapping[str, Ragged | np.ndarray]) -> "Batch":
    import torch

    from geo_ray.models.batch import LENGTHS

    arrays: dict[str, np.ndarray] = {}
    for name, column in columns.items():
        if isinstance(column, Ragged):
            arrays |= {name: column.values, name + LENGTHS: np.diff(column.offsets)}
        else:
            arrays[name] = column
    return {name: torch.from_numpy(values) for name, values in arrays.items()}


def set_weights(network: "nn.Module", weights: Mapping[str, np.ndarray], names: Iterable[str]) -> None:
    """One at a time, so that a large model is never in memory thrice."""
    import torch

    state = network.state_dict()
    for name in names:
        state[name].copy_(torch.tensor(weights[name]).view_as(state[name]))


@dataclass(frozen=True)
class Encoder(Blueprint):
    classes: np.ndarray  # places
    weights: dict[str, np.ndarray]
    head: np.ndarray  # [width + 1, classes]; the last row is the bias


class EncoderWitness:
    """An encoder's likeliest classes, and the rest of its belief by country."""

    def __init__(self, encoder: Encoder, places: Places, is_alone: bool = False) -> None:
        """An encoder that `is_alone` must name a class, however unsure it is."""
        self._encoder, self._places, self._least = encoder, places, 0.0 if is_alone else LEAST_BELIEF
        self._kind = ENCODERS[encoder.config.kind]
        self._inputs = self._kind.inputs(encoder)
        by_country = np.argsort(places.country[encoder.classes], kind="stable")
        self._classes, self._head = (
            encoder.classes[by_country],
            np.ascontiguousarray(encoder.head[:, by_country], float),
        )
        self._countries, self._country_starts, self._country_of = np.unique(
            places.country[self._classes], return_index=True, return_inverse=True
        )

    def __call__(self, reading: Reading, allowed: np.ndarray) -> Pieces:
        import torch

        from geo_ray.models.batch import to_device

        head = torch.from_numpy(self._head)
        bias = head[-1] - 1e4 * torch.from_numpy(~allowed[self._classes])

        def summarise(tile: np.ndarray) -> np.ndarray:
            belief = torch.addmm(bias, torch.from_numpy(tile), head[:-1]).softmax(1).numpy()
            by_country = np.add.reduceat(belief, self._country_starts, axis=1)
            return _heaviest(belief, by_country, self._country_of, self._least)

        with torch.inference_mode():
            size = self._kind.batch_bytes
            parts = map(Reading, in_batches(reading.subjects, size)) if size else [reading]
            device = next(self._network.parameters()).device
            encoded = torch.cat([self._network(to_device(to_batch(self._inputs(part)), device)) for part in parts])
            summary = in_tiles(
                summarise, encoded.cpu().to(torch.promote_types(encoded.dtype, torch.float32)).numpy(), 64
            )
        row, slot = np.nonzero(summary[:, 1])
        place = np.concatenate([self._classes, self._countries])[summary[row, 0, slot].astype(int)]
        reach = self._places.level[self._places.city[place]]
        return Pieces(row, place, summary[row, 1, slot], reach).where(place >= 0)

    @functools.cached_property
    def _network(self) -> "nn.Module":
        network = self._kind.network(self._encoder)
        self._kind.for_scoring(network, self._encoder.config)
        set_weights(network, self._encoder.weights, network.state_dict())
        return network.eval()


@kernel
def _heaviest(belief: np.ndarray, by_country: np.ndarray, country_of: np.ndarray, least: float) -> np.ndarray:
    """[subjects, (which, weight), slots]. Countries are numbered after the classes."""
    summary = np.zeros((len(belief), 2, TOP_CLASSES + TOP_COUNTRIES))

    def offer(row: int, first: int, last: int, which: int, weight: float) -> None:
        slot = last
        if weight > summary[row, 1, slot]:
            while slot > first and weight > summary[row, 1, slot - 1]:
                summary[row, 0, slot], summary[row, 1, slot] = summary[row, 0, slot - 1], summary[row, 1, slot - 1]
                slot -= 1
            summary[row, 0, slot], summary[row, 1, slot] = which, weight

    for row, rest in enumerate(by_country):
        for region in range(belief.shape[1]):
            if belief[row, region] > least:
                offer(row, 0, TOP_CLASSES - 1, region, belief[row, region])
        for slot in range(TOP_CLASSES):
            rest[country_of[int(summary[row, 0, slot])]] -= summary[row, 1, slot]
        for country in range(len(rest)):
            if rest[country] > LEAST_BELIEF:
                offer(row, TOP_CLASSES, TOP_CLASSES + TOP_COUNTRIES - 1, belief.shape[1] + country, rest[country])
    return summary
