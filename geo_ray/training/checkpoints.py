"""Save how far a lesson has come, so that a new worker or a new run can go on from there."""

import io
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pickle import UnpicklingError
from typing import Any

import torch

from geo_ray.storage import Location


@dataclass(frozen=True)
class Checkpoint:
    file: Location  # its name says what data and settings it is for
    seconds: float  # the least time between two
    call: Callable[..., Any] = lambda function, *arguments: function(*arguments)  # somewhere that sees the file

    def load(self) -> dict[str, Any] | None:
        """None if there is none, or it is damaged."""
        content = self.call(self.file.read_if_there)
        with suppress(EOFError, RuntimeError, UnpicklingError, ValueError):
            return torch.load(io.BytesIO(content or b""), "cpu", weights_only=True)
        return None

    def save(self, state: dict[str, Any]) -> None:
        stream = io.BytesIO()
        torch.save(state, stream)
        self.call(self.file.write_bytes, stream.getvalue())

    def is_due(self, last: float) -> bool:
        return time.monotonic() - last >= self.seconds
