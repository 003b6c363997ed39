"""Encoders: a network, the inputs that it asks for, and its belief as evidence."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from geo_ray.arrays import Ragged, in_tiles, kernel
from geo_ray.config import EncoderConfig
from geo_ray.features.bag import bag_inputs, hashed_bags
from geo_ray.features.evidence import Pieces
from geo_ray.features.reading import Reading
from geo_ray.places.tables import Places
from geo_ray.text.hashing import build_index

if TYPE_CHECKING:
    from torch import nn

    from geo_ray.models.batch import Batch

TOP_CLASSES, TOP_COUNTRIES = 12, 3
LEAST_BELIEF = 0.002


@dataclass(frozen=True)
class EncoderKind:
    """All that the pipelines need to know of an encoder."""

    tokens: Callable[[Reading], list[Ragged]]  # hashes, from which its vocabulary is chosen
    inputs: Callable[[Reading, np.ndarray], dict[str, Ragged]]  # given an index of that vocabulary
    network: Callable[[EncoderConfig, int], "nn.Module"]  # inputs -> [subjects, width]


def _bag_network(config: EncoderConfig, vocabulary_size: int) -> "nn.Module":
    from geo_ray.models.bag import BagEncoder

    return BagEncoder(config, vocabulary_size)


ENCODERS = {"bag": EncoderKind(hashed_bags, bag_inputs, _bag_network)}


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


@dataclass(frozen=True)
class Encoder:
    config: EncoderConfig
    vocabulary: np.ndarray  # hashes
    classes: np.ndarray  # places
    weights: dict[str, np.ndarray]
    head: np.ndarray  # [width + 1, classes]; the last row is the bias


class EncoderWitness:
    """An encoder's likeliest classes, and the rest of its belief by country."""

    def __init__(self, encoder: Encoder, places: Places) -> None:
        self._encoder, self._places = encoder, places
        self._index = build_index(encoder.vocabulary)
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

        encoder = self._encoder
        head = torch.from_numpy(self._head)
        bias = head[-1] - 1e4 * torch.from_numpy(~allowed[self._classes])

        def summarise(tile: np.ndarray) -> np.ndarray:
            belief = torch.addmm(bias, torch.from_numpy(tile), head[:-1]).softmax(1).numpy()
            return _heaviest(belief, np.add.reduceat(belief, self._country_starts, axis=1), self._country_of)

        with torch.inference_mode():
            encoded = self._network(to_batch(ENCODERS[encoder.config.kind].inputs(reading, self._index)))
            summary = in_tiles(summarise, encoded.numpy(), 64)
        row, slot = np.nonzero(summary[:, 1])
        place = np.concatenate([self._classes, self._countries])[summary[row, 0, slot].astype(int)]
        reach = self._places.level[self._places.city[place]]
        return Pieces(row, place, summary[row, 1, slot], reach).where(place >= 0)

    @functools.cached_property
    def _network(self) -> "nn.Module":
        import torch

        encoder = self._encoder
        network = ENCODERS[encoder.config.kind].network(encoder.config, len(encoder.vocabulary))
        network.load_state_dict({name: torch.tensor(values) for name, values in encoder.weights.items()})
        return network.eval()


@kernel
def _heaviest(belief: np.ndarray, by_country: np.ndarray, country_of: np.ndarray) -> np.ndarray:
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
            if belief[row, region] > LEAST_BELIEF:
                offer(row, 0, TOP_CLASSES - 1, region, belief[row, region])
        for slot in range(TOP_CLASSES):
            rest[country_of[int(summary[row, 0, slot])]] -= summary[row, 1, slot]
        for country in range(len(rest)):
            if rest[country] > LEAST_BELIEF:
                offer(row, TOP_CLASSES, TOP_CLASSES + TOP_COUNTRIES - 1, belief.shape[1] + country, rest[country])
    return summary
