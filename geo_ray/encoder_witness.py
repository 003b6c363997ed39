"""An encoder's belief as evidence."""

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from geo_ray.arrays import kernel
from geo_ray.encoders import ENCODERS, Encoder, set_weights, to_batch
from geo_ray.features.evidence import Pieces
from geo_ray.features.reading import Reading, in_batches
from geo_ray.perceptron import TILE, by_output, layer
from geo_ray.places.tables import Places

if TYPE_CHECKING:
    from torch import nn

    from geo_ray.models.batch import Batch

TOP_CLASSES, TOP_COUNTRIES = 12, 3
LEAST_BELIEF, LEAST_LOGIT = 0.002, -50


class EncoderWitness:
    """An encoder's likeliest classes, and the rest of its belief by country."""

    def __init__(self, encoder: Encoder, places: Places, is_alone: bool = False) -> None:
        """An encoder that `is_alone` must name a class, however unsure it is."""
        self._encoder, self._places, self._least = encoder, places, 0.0 if is_alone else LEAST_BELIEF
        self._kind = ENCODERS[encoder.config.kind]
        self._inputs, self._stand_in = self._kind.inputs(encoder), self._kind.stand_in and self._kind.stand_in(encoder)
        by_country = np.argsort(places.country[encoder.classes], kind="stable")
        self._classes, head = encoder.classes[by_country], encoder.head[:, by_country]
        self._head, self._bias = by_output(head[:-1]), head[-1].astype(np.float32)
        self._countries, self._country_of = np.unique(places.country[self._classes], return_inverse=True)

    def __call__(self, reading: Reading, allowed: np.ndarray) -> Pieces:
        encoded = self._stand_in(self._inputs(reading)) if self._stand_in else self._encode(reading)
        summary = self._summarise(encoded, self._bias - np.float32(1e4) * ~allowed[self._classes])
        row, slot = np.nonzero(summary[:, 1])
        place = np.concatenate([self._classes, self._countries])[summary[row, 0, slot].astype(int)]
        reach = self._places.level[self._places.city[place]]
        return Pieces(row, place, summary[row, 1, slot], reach).where(place >= 0)

    def _encode(self, reading: Reading) -> np.ndarray:
        import torch

        size = self._kind.batch_bytes
        parts = (Reading(own, reading.linker) for own in in_batches(reading.subjects, size)) if size else [reading]
        with torch.inference_mode():
            return torch.cat([self._network(self._batch(part)) for part in parts]).float().cpu().numpy()

    def _summarise(self, encoded: np.ndarray, bias: np.ndarray) -> np.ndarray:
        """[subjects, (which, weight), slots]. Countries are numbered after the classes."""
        summary = np.zeros((len(encoded), 2, TOP_CLASSES + TOP_COUNTRIES), np.float32)
        for start in range(0, len(encoded), TILE):
            own = encoded[start : start + TILE]
            tile, odds = (
                np.zeros((self._head.shape[1], len(own)), np.float32),
                np.empty((len(bias), len(own)), np.float32),
            )
            tile[: own.shape[1]] = own.T
            layer(tile, len(own), self._head, bias, odds)
            odds -= odds.max(axis=0)
            # Denormal numbers slow a CPU a hundredfold.
            np.exp(odds.clip(min=LEAST_LOGIT, out=odds), out=odds)
            _list_heaviest(odds, self._country_of, len(self._countries), self._least, summary[start : start + TILE])
        return summary

    def attention(self, reading: Reading) -> dict[str, list[float]]:
        """Of the fusion network."""
        import torch

        network: Any = self._network
        with torch.inference_mode():
            return {field: weights.tolist() for field, weights in network.attention(self._batch(reading)).items()}

    def _batch(self, reading: Reading) -> "Batch":
        from geo_ray.models.batch import to_device

        return to_device(to_batch(self._inputs(reading)), next(self._network.parameters()).device)

    @functools.cached_property
    def _network(self) -> "nn.Module":
        network = self._kind.network(self._encoder)
        self._kind.for_scoring(network, self._encoder.config)
        set_weights(network, self._encoder.weights, network.state_dict())
        return network.eval()


@kernel
def _list_heaviest(odds: np.ndarray, country_of: np.ndarray, countries: int, least: float, summary: np.ndarray) -> None:
    """odds: [classes, subjects]."""
    subjects = odds.shape[1]
    by_country, total = np.zeros((countries, subjects), np.float32), np.zeros(subjects, np.float32)
    for region in range(len(odds)):
        of_region = country_of[region]
        for row in range(subjects):
            by_country[of_region, row] += odds[region, row]
            total[row] += odds[region, row]

    def offer(row: int, first: int, slot: int, which: int, weight: float) -> None:
        if weight > summary[row, 1, slot]:
            while slot > first and weight > summary[row, 1, slot - 1]:
                summary[row, 0, slot], summary[row, 1, slot] = summary[row, 0, slot - 1], summary[row, 1, slot - 1]
                slot -= 1
            summary[row, 0, slot], summary[row, 1, slot] = which, weight

    bar = total * np.float32(least)
    for region in range(len(odds)):
        is_any_past = False
        for row in range(subjects):
            is_any_past |= odds[region, row] > bar[row]
        for row in range(subjects if is_any_past else 0):
            if odds[region, row] > bar[row]:
                offer(row, 0, TOP_CLASSES - 1, region, odds[region, row] / total[row])
                bar[row] = max(bar[row], summary[row, 1, TOP_CLASSES - 1] * total[row])
    for row in range(subjects):
        for slot in range(TOP_CLASSES):
            by_country[country_of[int(summary[row, 0, slot])], row] -= summary[row, 1, slot] * total[row]
        for country in range(countries):
            rest = by_country[country, row] / total[row]
            if rest > LEAST_BELIEF:
                offer(row, TOP_CLASSES, TOP_CLASSES + TOP_COUNTRIES - 1, len(odds) + country, rest)
