"""Training's record for TensorBoard."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from torch.utils.tensorboard import SummaryWriter

from geo_ray.storage import Location


class Journal:
    def __init__(self, folder: str) -> None:
        self._folder, self._writer = Path(folder), SummaryWriter(folder, max_queue=10_000)

    def note_losses(self, name: str, first_step: int, losses: Sequence[float]) -> None:
        for step, loss in enumerate(losses, first_step):
            self._writer.add_scalar(f"loss/{name}", loss, step)
        self._writer.flush()

    def note_figures(self, figures: Mapping[str, Any]) -> None:
        for name, value in figures.items():
            if isinstance(value, float):
                self._writer.add_scalar(f"dev/{name}", value, 0)

    def events(self) -> bytes:
        """All of it, and of any run that this one resumed. That ends it."""
        self._writer.close()
        return b"".join(file.read_bytes() for file in sorted(self._folder.glob("*tfevents*")))


@contextmanager
def journal_in(folder: Location | None = None) -> Iterator[Journal]:
    """It can be watched in `folder`, if that is on a disk."""
    with tempfile.TemporaryDirectory() as spare:
        journal = Journal(folder.path if folder and folder.is_local else spare)
        try:
            yield journal
        finally:
            journal.events()
