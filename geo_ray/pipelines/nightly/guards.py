"""Changes to the input that are far likelier to be a mishap than a wish. Each needs --replace."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from geo_ray.errors import UsageError
from geo_ray.posts.exclusions import Exclusions
from geo_ray.posts.files import File
from geo_ray.storage import UNREADABLE, Location

# With fewer files gone than this, their share of the archive says little.
MANY_FILES = 10


def refuse_lost_input(previous: Mapping[str, Any], inputs: Sequence[str], files: Sequence[File]) -> None:
    """`previous` is the output's manifest, and `inputs` are whole addresses."""
    advice = "Nothing was changed. If their rows are meant to go, add --replace."
    before = set(previous["files"])
    gone = sorted(before - {str(file.location) for file in files})
    shares = [before, *({address for address in before if _names(own, address)} for own in inputs)]
    if any(own and own.issubset(gone) for own in shares) or len(gone) >= max(MANY_FILES, len(before) / 2):
        raise UsageError(
            f"The input lacks {len(gone):,} of the {len(before):,} files that were read before, such as {gone[0]}. "
            f"Is a disk unmounted, or an input left out? {advice}"
        )
    if unnamed := next((address for address in gone if Location.of(address).exists()), None):
        raise UsageError(
            f"Files that were read before, such as {unnamed}, are there but not among the inputs. {advice}"
        )


def _names(pattern: str, address: str) -> bool:
    return address.startswith(f"{pattern}/") or fnmatchcase(address, pattern)


def recorded_exclusions(record: Location) -> Exclusions | None:
    with suppress(*UNREADABLE):
        return Exclusions(record.read_parquet())
    return None


def refuse_lifted_exclusions(previous: Mapping[str, Any], excluded: Exclusions, recorded: Exclusions | None) -> None:
    """Where the working state is lost, only the number of ids is known."""
    if not (excluded.includes(recorded) if recorded else excluded.count >= previous["excluded"]):
        raise UsageError(
            "An earlier run excluded ids that this one does not, and their rows would come back. Nothing was changed. "
            "Give --exclude the whole list every time or, if they are meant to come back, add --replace."
        )
