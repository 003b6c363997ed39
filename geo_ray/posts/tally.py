"""What reading met: posts, notices, rejected lines and damaged files."""

from collections import Counter
from dataclasses import dataclass, field, fields, replace
from itertools import groupby
from typing import NamedTuple

from geo_ray.errors import UsageError

NOT_UTF8 = "not UTF-8"
MOST_LISTED = 100_000


class Rejection(NamedTuple):
    member: str  # its path, if the file is a tar or a zip
    line: int
    cause: str


@dataclass
class Tally:
    """The counts for one file, or for one part of it, whose lines are numbered from the part's start."""

    file: str
    start: int = 0
    kept: dict[str, int] = field(default_factory=dict)  # the posts that have each column of --keep
    rejected: list[Rejection] = field(default_factory=list)
    damage: str | None = None
    hint: str | None = None  # options for the columns of a table that look like ours
    # The rest add up.
    lines: int = 0
    posts: int = 0
    profiles: int = 0
    with_user: int = 0
    notices: int = 0  # the records that were understood, and are neither post nor profile
    out_of_range: int = 0  # before --since or after --until
    bad_points: int = 0
    unnamed: int = 0  # the rows that have no id but their file and line
    shared_ids: int = 0  # the posts that have the id of another one near them
    zeroed_ids: int = 0
    causes: Counter[str] = field(default_factory=Counter)
    formats: Counter[str] = field(default_factory=Counter)  # posts and profiles
    months: Counter[str] = field(default_factory=Counter)
    filled: Counter[str] = field(default_factory=Counter)  # the posts and profiles that have each visible field
    # The notices that cannot be sent to the post that they are about.
    deleted: list[str] = field(default_factory=list)
    scrubbed: list[tuple[int, int]] = field(default_factory=list)  # a user's hash, and a post's id

    def reject(self, line: int, cause: str) -> None:
        self.causes[cause] += 1
        if len(self.rejected) < MOST_LISTED:
            self.rejected.append(Rejection("", line, cause))

    def note_cut(self, line: int) -> None:
        self.damage = f"ends in the middle of line {line:,}: it may have been cut short."

    def count_kept(self, counts: dict[str, int]) -> None:
        self.kept |= {name: self.kept.get(name, 0) + count for name, count in counts.items()}

    def absorb(self, later: "Tally") -> None:
        self.rejected += (
            own if own.member else own._replace(line=self.lines + own.line) for own in sorted(later.rejected)
        )
        self.damage = self.damage or later.damage
        self._add(later)

    def absorb_member(self, name: str, member: "Tally") -> None:
        listed = member.rejected[: MOST_LISTED - len(self.rejected)]
        self.rejected += (own._replace(member=f"/{name}{own.member}") for own in listed)
        self.damage = self.damage or (member.damage and f"holds {name}, which {member.damage}")
        self._add(member)

    def _add(self, other: "Tally") -> None:
        self.count_kept(other.kept)
        self.hint = self.hint or other.hint
        for name in _ADDED:
            total = getattr(self, name)
            total += getattr(other, name)
            setattr(self, name, total)

    def refuse_if_unusable(self) -> None:
        broken, read = self.causes.total(), self.posts + self.profiles + self.notices + self.out_of_range
        # One bad byte is a damaged line. More than that is a file in another encoding.
        if self.causes[NOT_UTF8] > read / 100:
            member, line, _ = next((own for own in self.rejected if own.cause == NOT_UTF8), ("", None, None))
            raise wrong_encoding(self.file + member, line)
        if broken > read:
            member, line, cause = self.rejected[0]
            raise UsageError(
                f"{self.file} is mostly broken: {broken:,} of its {broken + read:,} records cannot be read. "
                f"The first is {f'in {member[1:]}, ' if member else ''}line {line:,}: {cause}."
            )


_ADDED = [own.name for own in fields(Tally) if own.name not in ("file", "start", "kept", "rejected", "damage", "hint")]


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
        if not self.rows:
            dated = " in the range of --since and --until" if self.total("out_of_range") else ""
            raise UsageError(" ".join([f"The input holds no posts{dated}.", *self.damage]))

    def total(self, count: str) -> int:
        return sum(getattr(file, count) for file in self.files)

    def counted(self, counter: str) -> Counter[str]:
        return sum((getattr(file, counter) for file in self.files), Counter())

    @property
    def rows(self) -> int:
        return self.total("posts") + self.total("profiles")

    @property
    def has_users(self) -> bool:
        return self.total("with_user") + self.total("profiles") > 0

    @property
    def deleted(self) -> list[str]:
        return [post for file in self.files for post in file.deleted]

    @property
    def scrubbed(self) -> list[tuple[int, int]]:
        return [notice for file in self.files for notice in file.scrubbed]

    @property
    def damage(self) -> list[str]:
        return [f"{file.file} {file.damage}" for file in self.files if file.damage]

    @property
    def causes(self) -> Counter[str]:
        return self.counted("causes")

    @property
    def rejected(self) -> list[dict]:
        listed = ((file.file, *own) for file in self.files for own in file.rejected)
        return [{"file": name + member, "line": line, "cause": cause} for name, member, line, cause in listed]

    def in_brief(self) -> "Tallies":
        """The counts alone, without the lists."""
        return Tallies([replace(own, rejected=[], deleted=[], scrubbed=[]) for own in self.files])

    def shares_filled(self) -> dict[str, float]:
        """How often each visible field is there: in the posts or, if that is more, in the files of profiles."""
        groups = [Tallies([file for file in self.files if bool(file.posts) == of_posts]) for of_posts in (True, False)]
        filled = [(own.counted("filled"), own.rows) for own in groups if own.rows]
        return {name: max(counts[name] / rows for counts, rows in filled) for name in self.counted("filled")}

    def warnings(self) -> list[str]:
        notes = [f"{damage} Used what came before. Replace the file and run again." for damage in self.damage]
        if rejected := self.rejected:
            first = "{file}, line {line:,}: {cause}".format(**rejected[0])
            notes.append(f"Lines set aside: {self.causes.total():,}. The first is {first}.")
        if bad_points := self.total("bad_points"):
            notes.append(f"Points ignored for being (0, 0), off the map or no number: {bad_points:,}.")
        if doubtful := next((own for own in self.files if own.shared_ids or own.zeroed_ids > own.posts / 2), None):
            seen = "different posts have the same id" if doubtful.shared_ids else "most ids end in zeros"
            notes.append(
                f"In {doubtful.file}, {seen}. A spreadsheet does that: it zeroes all digits after the 15th. "
                "Every post was kept, but the ids may not be the real ones. Export the data again with ids as text."
            )
        if hinted := next((own for own in self.files if own.hint and own.posts), None):
            notes.append(f"{hinted.file} has columns that were not read. If they mean what they seem to: {hinted.hint}")
        for name in sorted({name for file in self.files for name in file.kept}):
            if not any(file.kept.get(name) for file in self.files):
                notes.append(f"No post has `{name}`, so that column is empty.")
        return notes


def wrong_encoding(file: str, line: int | None = None, encoding: str = "UTF-8") -> UsageError:
    return UsageError(
        f"{file}{f', line {line:,},' if line else ''} is not {encoding} text. Name its encoding, as in "
        "--encoding cp1252 (Excel, western), --encoding cp932 (Excel, Japanese) or --encoding utf-16."
    )
