"""One run at a time on a folder, local or on S3, and no dead run in the way.

Each run writes a claim of its own and then looks for others'. That needs no feature that some S3 servers lack.
"""

import json
import os
import re
import socket
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from geo_ray.errors import EXPECTED, Outage, UsageError
from geo_ray.progress import log
from geo_ray.storage import Location

CLAIM = re.compile(r"_lock-[0-9a-f]{32}")
# A run on another machine is dead once it has not renewed its claim for a lease. That is seen by watching it, or,
# if the claim is far older than two clocks could differ by, at once.
RENEW_SECONDS, LEASE_SECONDS, LONG_DEAD_SECONDS = 3, 60, 1800


class Lock:
    def __init__(self, folder: Location) -> None:
        self._folder, self._claim = folder, folder / f"_lock-{uuid.uuid4().hex}"
        self._done = threading.Event()

    @contextmanager
    def held(self) -> Iterator[None]:
        with ExitStack() as stack:
            stack.enter_context(sign_of_life(_sign(self._claim)))
            stack.callback(self._withdraw)
            self._write(is_held=False)
            for name in filter(CLAIM.fullmatch, self._folder.names()):
                if name != self._claim.name:
                    self._outlast(self._folder / name)
            self._renew()
            self._clear_half_written()
            renewer = threading.Thread(target=self._keep_renewing, daemon=True)
            renewer.start()
            stack.callback(renewer.join)
            stack.callback(self._done.set)
            yield

    def check(self) -> None:
        """Call it before a change that another run must not meet."""
        if not self._claim.exists():
            raise Outage(f"This run stalled, and another took over {self._folder}.")

    def _outlast(self, other: Location) -> None:
        """Wait until that claim is withdrawn or dead. Of two runs that start together, the first by name goes on."""
        seen, deadline = other.read_if_there(), time.monotonic() + LEASE_SECONDS
        content, is_told = seen, False
        while content is not None:
            claim, lives = _read_claim(content), is_alive(_sign(other))
            if content != seen or lives:
                if claim.get("is_held") or other.name < self._claim.name:
                    raise UsageError(
                        f"Another run is writing {self._folder} (process {claim.get('process')} on "
                        f"{claim.get('host')}). Nothing was changed."
                    )
                seen, deadline = content, time.monotonic() + LEASE_SECONDS
            elif lives is False or time.monotonic() > deadline or time.time() - claim["at"] > LONG_DEAD_SECONDS:
                other.remove_file()
                _sign(other).unlink(missing_ok=True)
                return
            elif not is_told:
                log.info(f"Waiting up to {LEASE_SECONDS} s to see whether an earlier run on {self._folder} is alive")
                is_told = True
            time.sleep(0.05 if lives else RENEW_SECONDS / 3)
            self._renew(is_held=False)
            content = other.read_if_there()

    def _clear_half_written(self) -> None:
        for name in self._folder.names():
            claim = CLAIM.search(name)
            if claim and claim[0] != name and not is_alive(_sign(self._folder / claim[0])):
                (self._folder / name).remove_file()

    def _keep_renewing(self) -> None:
        while not self._done.wait(RENEW_SECONDS):
            with suppress(*EXPECTED):
                self._renew()

    def _renew(self, is_held: bool = True) -> None:
        self.check()
        self._write(is_held)

    def _write(self, is_held: bool) -> None:
        claim = {"host": socket.gethostname(), "process": os.getpid(), "at": time.time(), "is_held": is_held}
        self._claim.write_bytes(json.dumps(claim).encode())

    def _withdraw(self) -> None:
        # A claim that stays behind is only a dead one.
        with suppress(*EXPECTED):
            self._claim.remove_file()


def _read_claim(content: bytes) -> dict[str, Any]:
    with suppress(ValueError, TypeError):
        return {"at": 0, **json.loads(content)}
    return {"at": 0}


def _sign(claim: Location) -> Path:
    return Path(tempfile.gettempdir(), f"geo-ray{claim.name}")


@contextmanager
def sign_of_life(file: Path) -> Iterator[None]:
    """A lock that the system lifts when this process ends, however it ends."""
    try:
        with FileLock(file):
            yield
    finally:
        file.unlink(missing_ok=True)


def is_alive(sign: Path) -> bool | None:
    """None if this machine cannot tell."""
    try:
        sign.stat()
        with FileLock(sign, blocking=False):
            return False
    except Timeout:
        return True
    except OSError:
        return None
