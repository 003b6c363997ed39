"""What reading met: posts, notices, rejected lines and damaged files."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby

from geo_ray.errors import UsageError

NOT_UTF8 = "not UTF-8"
MOST_LISTED = 100_000


@dataclass
class Tally:
    """The counts for one file, or for one part of it, whose lines are numbered from the part's start."""

    file: str
    start: int = 0
    lines: int = 0
    posts: int = 0
    with_user: int = 0
    out_of_range: int = 0  # before --since or after --until
    bad_points: int = 0
    causes: Counter[str] = field(default_factory=Counter)
    kept: dict[str, int] = field(default_factory=dict)  # the posts that have each column of --keep
    rejected: list[tuple[int, str]] = field(default_factory=list)
    damage: str | None = None
    unnamed: int = 0  # the posts that have no id but their file and line
    deleted: list[str] = field(default_factory=list)  # by notices that name no user, and so cannot be sent to one

    def reject(self, line: int, cause: str) -> None:
        self.causes[cause] += 1
        if len(self.rejected) < MOST_LISTED:
            self.rejected.append((line, cause))

    def count_kept(self, counts: dict[str, int]) -> None:
        self.kept |= {name: self.kept.get(name, 0) + count for name, count in counts.items()}

    def absorb(self, later: "Tally") -> None:
        self.rejected += [(self.lines + line, cause) for line, cause in later.rejected]
        self.count_kept(later.kept)
        self.damage = self.damage or later.damage
        for count in "lines", "posts", "with_user", "out_of_range", "bad_points", "causes", "unnamed", "deleted":
            setattr(self, count, getattr(self, count) + getattr(later, count))

    def refuse_if_unusable(self) -> None:
        broken, read = self.causes.total(), self.posts + self.out_of_range
        # One bad byte is a damaged line. More than that is a file in another encoding.
        if self.causes[NOT_UTF8] > read / 100:
            raise wrong_encoding(self.file, next((n for n, cause in self.rejected if cause == NOT_UTF8), None))
        if broken > read:
            line, cause = self.rejected[0]
            raise UsageError(
                f"{self.file} is mostly broken: {broken:,} of its {broken + read:,} records cannot be read. "
                f"The first is line {line:,}: {cause}."
            )


@dataclass
class Tallies:
    files: list[Tally]

    @classmethod
    def of_parts(cls, parts: list[Tally]) -> "Tallies":
        """Join each file's parts, and refuse a file that cannot be used."""
        files = []
        for name, own in groupby(sorted(parts, key=lambda part: (part.file, part.start)), lambda p: p.file):
            files.append(Tally(name))
            for part in own:
                files[-1].absorb(part)
            files[-1].refuse_if_unusable()
        return cls(files)

    def refuse_if_empty(self) -> None:
        if not self.total("posts"):
            dated = " in the range of --since and --until" if self.total("out_of_range") else ""
            raise UsageError(" ".join([f"The input holds no posts{dated}.", *self.damage]))

    def total(self, count: str) -> int:
        return sum(getattr(file, count) for file in self.files)

    @property
    def has_users(self) -> bool:
        return self.total("with_user") > 0

    @property
    def deleted(self) -> list[str]:
        return [post for file in self.files for post in file.deleted]

    @property
    def damage(self) -> list[str]:
        return [f"{file.file} {file.damage}" for file in self.files if file.damage]

    @property
    def causes(self) -> Counter[str]:
        return sum((file.causes for file in self.files), Counter())

    @property
    def rejected(self) -> list[dict]:
        return [{"file": f.file, "line": line, "cause": cause} for f in self.files for line, cause in f.rejected]

    def warnings(self) -> list[str]:
        notes = [f"{damage} Used what came before. Replace the file and run again." for damage in self.damage]
        if rejected := self.rejected:
            first = "{file}, line {line:,}: {cause}".format(**rejected[0])
            notes.append(f"Lines set aside: {self.causes.total():,}. The first is {first}.")
        if bad_points := self.total("bad_points"):
            notes.append(f"Points ignored for being (0, 0), off the map or no number: {bad_points:,}.")
        for name in sorted({name for file in self.files for name in file.kept}):
            if not any(file.kept.get(name) for file in self.files):
                notes.append(f"No post has `{name}`, so that column is empty.")
        return notes


def wrong_encoding(file: str, line: int | None = None, encoding: str = "UTF-8") -> UsageError:
    return UsageError(
        f"{file}{f', line {line:,},' if line else ''} is not {encoding} text. Name its encoding, as in "
        "--encoding cp1252 (Excel, western), --encoding cp932 (Excel, Japanese) or --encoding utf-16."
    )
