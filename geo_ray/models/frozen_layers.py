"""Remember what a transformer's frozen layers make of each example, and skip them when it comes again."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from unittest.mock import patch

import torch
from torch import Tensor, nn


class FrozenLayers:
    def __init__(self, layers: nn.ModuleList, frozen: int, most_bytes: int) -> None:
        self._layers, self._frozen, self._room = layers, frozen, most_bytes
        self._states: dict[int, Tensor] = {}

    def __call__(self, run: Callable[[], Tensor], keys: Sequence[int], lengths: Sequence[int], padded: int) -> Tensor:
        """`run` puts the examples with these keys through the whole transformer."""
        if all(key in self._states for key in keys):
            states = [self._states[key] for key in keys]
            with self._skipped(torch.stack([nn.functional.pad(own, (0, 0, 0, padded - len(own))) for own in states])):
                return run()
        with self._watched() as seen:
            result = run()
        device = seen[0].device.type
        kind = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else seen[0].dtype
        for key, length, states in zip(keys, lengths, seen[0].detach(), strict=True):
            if self._room > 0 and key not in self._states:
                self._states[key] = states[:length].to(kind, copy=True)
                self._room -= self._states[key].nbytes
        return result

    @torch.no_grad()
    def can_skip(self, run: Callable[[], Tensor]) -> bool:
        """Not in every architecture does a layer get all that it needs from the one below it."""
        try:
            with self._watched() as seen:
                whole = run()
            with self._skipped(seen[0]):
                return torch.equal(whole, run())
        except (IndexError, KeyError, RuntimeError, TypeError):
            return False

    @contextmanager
    def _watched(self) -> Iterator[list[Tensor]]:
        seen: list[Tensor] = []
        with self._layers[self._frozen].register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
            yield seen

    @contextmanager
    def _skipped(self, states: Tensor) -> Iterator[None]:
        tuned = self._layers[self._frozen :]
        with (
            tuned[0].register_forward_pre_hook(lambda _, inputs: (states.to(inputs[0].dtype), *inputs[1:])),
            patch.object(self._layers, "_modules", tuned._modules),
        ):
            yield
