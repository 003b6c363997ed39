"""A line from Ray's workers to the driver, for progress and small results."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ray.util.queue import Queue

from geo_ray.pipelines.cluster import beside_driver


class Channel:
    def __init__(self) -> None:
        self._queue = Queue(actor_options=beside_driver())

    def send(self, message: Any) -> None:
        self._queue.put(message)

    @contextmanager
    def listening(self, receive: Callable[[Any], None]) -> Iterator[None]:
        """For the driver, while it waits on workers."""
        errors: list[Exception] = []

        def listen() -> None:
            while (message := self._queue.get()) is not None:
                try:
                    receive(message)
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
