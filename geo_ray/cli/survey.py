"""What `inspect` prints."""

import shlex
from collections.abc import Iterator, Sequence

from geo_ray.cli.summaries import aligned
from geo_ray.pipelines.inspect import Survey
from geo_ray.posts.schema import VISIBLE, Precision
from geo_ray.posts.tally import Tallies

WORTH_TRAINING = 1000
MOST_SHOWN = 6
_PRECISIONS = {
    Precision.POINT: "with a point",
    Precision.PLACE: "with a town or a smaller place",
    Precision.NAME: "with only a region's name",
    Precision.PROVINCE: "more have only a small province, which is no label",
    Precision.TOO_WIDE: "more have only a place over 150 km across, which is no label",
}
Line = tuple[str, str]


def of_survey(survey: Survey, arguments: Sequence[str]) -> str:
    """`arguments` are the inputs and the options that they are read with."""
    counts, source = survey.counts, shlex.join(arguments)
    lines = [*_contents(survey), *_geotags(counts), *_graph(survey), *_losses(survey)]
    steps = [f"geo-ray locate {source} --out located"]
    if (counts["tagged_users"] or counts["tagged_posts"]) >= WORTH_TRAINING:
        steps = [f"geo-ray train {source} --out model", steps[0] + " --model model"]
    return aligned(lines) + "\n\nNext:\n" + "\n".join(f"  {step}" for step in steps)


def _contents(survey: Survey) -> Iterator[Line]:
    counts, posts, tallies = survey.counts, max(survey.counts["posts"], 1), survey.tallies
    yield "files", f"{len(tallies.files):,}"
    yield "formats", ", ".join(f"{name} ({rows:,})" for name, rows in tallies.counted("formats").most_common())
    yield "posts", f"{counts['posts']:,} ({counts['retweets'] / posts:.0%} retweets)"
    yield "users", f"{counts['users']:,}"
    if profiles := tallies.total("profiles"):
        yield "separate profiles", f"{profiles:,}"
    yield "dates", f"{survey.first:%Y-%m-%d} to {survey.last:%Y-%m-%d}" if survey.first else "none"
    languages = [(code[:12], count) for code, count in survey.languages[:MOST_SHOWN] if code.isprintable()]
    yield "languages", ", ".join(f"{code} {count / posts:.0%}" for code, count in languages) or "none"
    yield "fields", ", ".join(f"{name} {counts[name] / posts:.0%}" for name in VISIBLE)


def _geotags(counts: dict[str, int]) -> Iterator[Line]:
    tagged = counts["tagged_posts"]
    yield "geotagged", f"{tagged:,} posts ({tagged / max(counts['posts'], 1):.1%}), {counts['tagged_users']:,} users"
    yield from (("", f"{counts[own.name]:,} {words}") for own, words in _PRECISIONS.items() if counts[own.name])


def _graph(survey: Survey) -> Iterator[Line]:
    graph, counts = survey.graph, survey.counts
    if counts["users"]:
        largest, untagged = f"the largest of {graph['largest']:,}", counts["users"] - counts["tagged_users"]
        yield "mention graph", f"{graph['edges']:,} edges; the users and {graph['external']:,} other accounts"
        yield "  components", f"{graph['components']:,}, {largest}; {graph['isolated']:,} lone users"
        yield "  reach a geotag", f"{graph['reach_located']:,} of the {untagged:,} users who have none"


def _losses(survey: Survey) -> Iterator[Line]:
    counts, tallies = survey.counts, survey.tallies
    yield "duplicates", f"{counts['copies']:,}"
    if dropped := max(tallies.total("posts") - counts["posts"] - counts["copies"], 0):
        yield "dropped", f"{dropped:,} posts that were deleted, edited or excluded"
    if outside := tallies.total("out_of_range"):
        yield "outside the dates", f"{outside:,}"
    if notices := tallies.total("notices"):
        yield "notices", f"{notices:,}"
    yield "set aside", f"{tallies.causes.total():,} lines"
    yield from (("", own) for own in _causes(tallies))


def _causes(tallies: Tallies) -> Iterator[str]:
    firsts = {own["cause"]: own for own in reversed(tallies.rejected)}
    for cause, count in tallies.causes.most_common(MOST_SHOWN):
        where = "; first in {file}, line {line:,}".format(**firsts[cause]) if cause in firsts else ""
        yield f"{count:,} {cause}{where}"
    if rest := sum(count for _, count in tallies.causes.most_common()[MOST_SHOWN:]):
        yield f"{rest:,} for other causes"
