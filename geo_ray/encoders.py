"""Encoders: each is a network, and the inputs that it asks for."""

import functools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from geo_ray.arrays import Ragged
from geo_ray.bag_scoring import BagScorer
from geo_ray.config import EncoderConfig
from geo_ray.features.bag import BagVocabulary, bag_tokens
from geo_ray.features.fusion import FusionVocabulary, fusion_tokens, of_network
from geo_ray.features.reading import Reading
from geo_ray.features.sentence_pairs import SentencePairs
from geo_ray.features.vocabulary import Uses
from geo_ray.features.word2vec import word_vectors
from geo_ray.posts.contacts import CONTACT_COLUMNS
from geo_ray.posts.habits import HABITS
from geo_ray.shards import Block

if TYPE_CHECKING:
    from torch import nn

    from geo_ray.models.batch import Batch

# From the inputs, the vocabulary and a seed to some of a network's first weights. Equal ones give the same.
Pretraining = Callable[[list[Block], np.ndarray, int], dict[str, np.ndarray]]
Body = tuple[dict[str, bytes], dict[str, np.ndarray]]  # files and weights
Forgetting = tuple[np.ndarray, dict[str, np.ndarray]]


@dataclass(frozen=True)
class Blueprint:
    """What shapes an encoder's inputs and its network."""

    config: EncoderConfig
    vocabulary: np.ndarray  # hashes
    files: dict[str, bytes]  # a pretrained model's architecture and tokenizer
    entity_width: int | None  # of the vectors among its tokens
    is_handle: np.ndarray | None = field(default=None, kw_only=True)  # for each of the vocabulary, if that is known


@dataclass(frozen=True)
class EncoderKind:
    """All that training and scoring need to know of an encoder."""

    tokens: Callable[[pl.DataFrame], Iterable[Uses]] | None  # from which its vocabulary is chosen
    inputs: Callable[[Blueprint], Callable[[Reading], Mapping[str, Ragged | np.ndarray]]]
    network: Callable[[Blueprint], "nn.Module"]  # inputs -> [subjects, its `width`]
    asks: tuple[str, ...] = ()  # further columns of subjects
    sequence: str | None = None  # the input whose length decides what a subject costs
    for_scoring: Callable[["nn.Module", EncoderConfig], None] = lambda network, config: None
    # What scores in place of the network, where it can be done without torch.
    stand_in: Callable[["Encoder"], Callable[[Any], np.ndarray]] | None = None
    is_heavy: bool = False  # it repays a GPU
    batch_bytes: int | None = None  # for one that needs much memory for each token
    pretraining: Callable[[EncoderConfig], Pretraining | None] = lambda config: None
    # From `encoder.name` to a model that others trained.
    pretrained: Callable[[str], Body] = lambda name: ({}, {})
    # Which of its vocabulary are accounts, and weights that have nothing of them. None if it cannot tell.
    accounts_in: Callable[["Encoder"], Forgetting | None] = lambda encoder: (np.empty(0, bool), {})


def _bag_network(plan: Blueprint) -> "nn.Module":
    from geo_ray.models.bag import BagEncoder

    return BagEncoder(plan.config, len(plan.vocabulary))


def _fusion_network(plan: Blueprint) -> "nn.Module":
    from geo_ray.models.fusion import FusionEncoder

    return FusionEncoder(plan.config, FusionVocabulary(plan.vocabulary).sizes)


def _accounts_in_bag(encoder: "Encoder") -> Forgetting | None:
    if encoder.is_handle is None:
        return None
    embeddings = encoder.weights["embeddings"].copy()
    embeddings[np.flatnonzero(encoder.is_handle)] = 0
    return encoder.is_handle, {"embeddings": embeddings}


def _accounts_in_fusion(encoder: "Encoder") -> Forgetting:
    tables = {name: own for name, own in encoder.weights.items() if name == "fields.network.embedding.weight"}
    return of_network(encoder.vocabulary), {name: np.zeros_like(own) for name, own in tables.items()}


def _transformer_inputs(plan: Blueprint) -> SentencePairs:
    from geo_ray.models.pretrained import architecture_in, tokenizer_in

    # RoBERTa keeps two positions for itself, and so has 514.
    positions = architecture_in(plan.files).max_position_embeddings // 4 * 4
    return SentencePairs(functools.partial(tokenizer_in, plan.files), min(plan.config.max_length, positions))


def _transformer_network(plan: Blueprint) -> "nn.Module":
    from geo_ray.models.pretrained import architecture_in
    from geo_ray.models.transformer import TransformerEncoder

    return TransformerEncoder(plan.config, architecture_in(plan.files), plan.entity_width)


def _transformer_body(name: str) -> Body:
    from geo_ray.models.pretrained import fetch_pretrained

    files, weights = fetch_pretrained(name)
    return files, {f"body.{key}": values for key, values in weights.items()}


def _in_doubles(network: "nn.Module", config: EncoderConfig) -> None:
    """Sums that a library groups by the shape of the batch come out the same only so."""
    import torch

    from geo_ray.models.step import best_device

    # Embeddings are most of the memory, and each row's are summed in its own order.
    tables = [own for own in network.modules() if isinstance(own, torch.nn.Embedding | torch.nn.EmbeddingBag)]
    singles = [table.weight.data for table in tables]
    network.double()
    for table, weight in zip(tables, singles, strict=True):
        table.weight.data = weight
    network.to(best_device())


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
    "bag": EncoderKind(
        bag_tokens,
        lambda plan: BagVocabulary(plan.vocabulary),
        _bag_network,
        stand_in=lambda own: BagScorer(own.weights["embeddings"], own.config.rarity),
        accounts_in=_accounts_in_bag,
    ),
    "fusion": EncoderKind(
        fusion_tokens,
        lambda plan: FusionVocabulary(plan.vocabulary),
        _fusion_network,
        asks=(*HABITS, *CONTACT_COLUMNS, "mentioners"),
        sequence="text",
        for_scoring=_in_doubles,
        accounts_in=_accounts_in_fusion,
        is_heavy=True,
        batch_bytes=128 << 10,
        pretraining=lambda own: _Word2Vec(own.text_embedding) if own.word2vec and "text" in own.fields else None,
    ),
    "transformer": EncoderKind(
        None,
        _transformer_inputs,
        _transformer_network,
        sequence="tokens",
        for_scoring=_as_trained,
        is_heavy=True,
        batch_bytes=256 << 10,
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
