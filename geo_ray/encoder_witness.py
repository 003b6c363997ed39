"""An encoder's belief as evidence."""

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from geo_ray.arrays import in_tiles, kernel
from geo_ray.encoders import ENCODERS, Encoder, set_weights, to_batch
from geo_ray.features.evidence import Pieces
from geo_ray.features.reading import Reading, in_batches
from geo_ray.places.tables import Places

if TYPE_CHECKING:
    from torch import nn

    from geo_ray.models.batch import Batch

TOP_CLASSES, TOP_COUNTRIES = 12, 3
LEAST_BELIEF = 0.002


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

        head = torch.from_numpy(self._head)
        bias = head[-1] - 1e4 * torch.from_numpy(~allowed[self._classes])

        def summarise(tile: np.ndarray) -> np.ndarray:
            belief = torch.addmm(bias, torch.from_numpy(tile), head[:-1]).softmax(1).numpy()
            by_country = np.add.reduceat(belief, self._country_starts, axis=1)
            return _heaviest(belief, by_country, self._country_of, self._least)

        with torch.inference_mode():
            size = self._kind.batch_bytes
            parts = (Reading(own, reading.linker) for own in in_batches(reading.subjects, size)) if size else [reading]
            encoded = torch.cat([self._network(self._batch(part)) for part in parts])
            summary = in_tiles(
                summarise, encoded.cpu().to(torch.promote_types(encoded.dtype, torch.float32)).numpy(), 64
            )
        row, slot = np.nonzero(summary[:, 1])
        place = np.concatenate([self._classes, self._countries])[summary[row, 0, slot].astype(int)]
        reach = self._places.level[self._places.city[place]]
        return Pieces(row, place, summary[row, 1, slot], reach).where(place >= 0)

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
