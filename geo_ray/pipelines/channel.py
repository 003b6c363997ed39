"""A line from Ray's workers to the driver, for progress, small results and users' errors."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ray.util.queue import Queue

from geo_ray.errors import UsageError


class Channel:
    def __init__(self) -> None:
        self._queue = Queue(actor_options={"num_cpus": 0})

    def send(self, message: Any) -> None:
        self._queue.put(message)

    @contextmanager
    def passing_errors(self) -> Iterator[None]:
        """For workers. Ray wraps what they raise in tracebacks, so a message for the user goes by this line."""
        try:
            yield
        except UsageError as error:
            self.send(error)
            raise

    @contextmanager
    def listening(self, receive: Callable[[Any], None]) -> Iterator[None]:
        """For the driver, while it waits on workers."""
        errors: list[Exception] = []

        def listen() -> None:
            while (message := self._queue.get()) is not None:
                try:
                    (errors.append if isinstance(message, UsageError) else receive)(message)
                except Exception as error:  # it would end this thread unseen
                    errors.append(error)

        listener = threading.Thread(target=listen, daemon=True)
        listener.start()
        try:
            yield
        finally:
            self.send(None)
            listener.join()
            if errors:
                raise errors[0] from None
