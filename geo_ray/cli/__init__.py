"""The `geo-ray` command."""

import logging
import signal
import sys
from collections.abc import Sequence

from cyclopts import CycloptsError

from geo_ray.cli.commands import app
from geo_ray.cli.process import tune_process
from geo_ray.errors import Outage, UsageError


def main(arguments: Sequence[str] | None = None) -> None:
    """Exit 0: all done. 2: bad usage or unusable input. 1: anything else."""
    tune_process()
    from geo_ray.progress import ConsoleHandler, log

    log.handlers, log.propagate = [ConsoleHandler()], False
    log.setLevel(logging.INFO)
    # So that a scheduler's stop also stops the private Ray and clears its drafts.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        status = app(arguments, exit_on_error=False, result_action="return_value")
    except CycloptsError:
        status = 2
    except UsageError as error:
        log.error(error)
        status = 2
    except (Outage, OSError) as error:
        log.error(error)
        status = 1
    except KeyboardInterrupt:
        log.error("Stopped.")
        status = 1
    sys.exit(status or 0)
