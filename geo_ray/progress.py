"""Progress bars and messages, on standard error."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

log = logging.getLogger("geo_ray")
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
SECONDS_BETWEEN_LINES = 10


class ConsoleHandler(logging.Handler):
    """Prints above any bar that is being drawn."""

    def emit(self, record: logging.LogRecord) -> None:
        console.print(record.getMessage())


@contextmanager
def progress(task: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each step. A terminal gets a bar, and a log file gets lines."""
    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    drawn = console.is_terminal and log.isEnabledFor(logging.INFO)
    bar = Progress(*columns, console=console, transient=True)
    handle = bar.add_task(task, total=total)
    logged_at = time.monotonic()

    def advance() -> None:
        nonlocal logged_at
        bar.advance(handle)
        if not drawn and time.monotonic() - logged_at > SECONDS_BETWEEN_LINES:
            logged_at = time.monotonic()
            log.info(f"{task}: {bar.tasks[0].percentage:.0f}%")

    if drawn:
        with bar:
            yield advance
    else:
        log.info(task)
        yield advance


class Stopwatch:
    """The time that each stage of a run takes."""

    def __init__(self) -> None:
        self.started, self._start = datetime.now(UTC), time.monotonic()
        self._stages: dict[str, float] = {}

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        start = time.monotonic()
        yield
        self._stages[stage] = self._stages.get(stage, 0) + time.monotonic() - start

    def seconds(self) -> dict[str, float]:
        return {name: round(own, 2) for name, own in {**self._stages, "all": time.monotonic() - self._start}.items()}
