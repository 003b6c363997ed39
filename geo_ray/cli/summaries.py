"""What the commands say when they finish."""

import logging
import shlex
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from geo_ray.entities.knowledge_base import KnowledgeBase
    from geo_ray.pipelines.locate import Located
    from geo_ray.pipelines.sweep import Sweep
    from geo_ray.posts.tally import Tallies
    from geo_ray.saved_model import Model


def warn(tallies: "Tallies", folder: str | None = None) -> int:
    """Tell of what could not be read. Returns the exit status."""
    log = logging.getLogger("geo_ray")
    for warning in tallies.warnings():
        log.warning(warning)
    if folder and tallies.causes:
        log.warning(f"{folder}/_rejected lists the lines that were set aside.")
    return 1 if tallies.damage else 0


def warn_of_sweep(sweep: "Sweep") -> int:
    log = logging.getLogger("geo_ray")
    for number, error in sweep.failures.items():
        log.error(f"Trial {number} failed: {error}")
    if sweep.failures:
        log.error("The same command runs the failed trials again.")
    return max(warn(sweep.tallies), int(bool(sweep.failures)))


def of_located(located: "Located", out: str) -> str:
    from geo_ray.decoding.columns import RESOLUTIONS

    counts, tallies = located.counts, located.tallies
    inferred = counts.filter(source="model")
    lines = [("geotagged", counts.filter(source="geotag")["rows"].sum())]
    lines += [(f"resolution {level}", inferred.filter(resolution=level)["rows"].sum()) for level in RESOLUTIONS]
    total = counts["rows"].sum()
    noun = "users" if located.by == "user" else "posts"
    profiles = f" and {tallies.total('profiles'):,} profiles" if tallies.total("profiles") else ""
    summary = f"Located {total:,} {noun} in {out}, from {tallies.total('posts'):,} posts{profiles} read.\n"
    summary += aligned((label, f"{rows:>{len(f'{total:,}')},}") for label, rows in lines)
    if located.by == "user" and (anonymous := tallies.total("posts") - tallies.total("with_user")):
        summary += f"\n{anonymous:,} posts have no user, and so no row. --by post locates them."
    run = located.run
    if run["files_unchanged"] or run["files_gone"] or run["posts_forgotten"]:
        summary += (
            "\nFiles: {files_read:,} read, {files_unchanged:,} unchanged, {files_gone:,} gone. "
            "Scored anew: {scored:,}. Posts forgotten: {posts_forgotten:,}."
        ).format(**run)
    return f"{summary}\nThe working state, which holds post text, is in {located.state}"


def of_model(model: "Model", out: str) -> str:
    saved = (
        f"Saved the model in {out}, trained on {model.training['examples']:,} {model.unit}s. Its README.md is its card."
    )
    if not model.training["dev"]:
        return f"{saved} There were too few to hold any out, so how good it is was not measured."
    return f"{saved}\n{of_figures(model.training['dev'], ' that it never saw')}"


def of_kb(kb: "KnowledgeBase", out: str) -> str:
    labels = {
        "pages": "pages read",
        "entities": "entities",
        "with_region": "  with a region",
        "with_coordinates": "  with coordinates",
        "with_vector": "  with a vector",
        "mentions": "names for them",
    }
    lines = ((label, f"{kb.about[name]:>9,}") for name, label in labels.items() if kb.about[name] or name != "pages")
    return f"Saved the knowledge base in {out}. Use it with --kb {shlex.quote(out)}.\n{aligned(lines)}"


def of_figures(figures: dict[str, Any], which: str = "") -> str:
    from geo_ray.evaluation.metrics import in_words

    lines = ((label, f"{figure:10} ({interval})") for label, (figure, interval) in in_words(figures).items())
    return f"On {figures['n']:,} {figures['by']}s{which}, with 95% intervals:\n{aligned(lines)}"


def of_tuning(sweep: "Sweep", out: str, metric: str) -> str:
    if sweep.best is None:
        return f"No trial has finished, so {out} has no model."
    best = sweep.table.filter(trial=sweep.best).row(0, named=True)
    settings = "".join(f"\n  {key} = {value}" for key, value in best.items() if "." in key)
    return (
        f"{out}/trials.csv lists {len(sweep.table):,} trials, and trials.png plots them.\n"
        f"The best, {sweep.best}, is in {out}/best:{settings}\n"
        f"Its {metric} is {best[metric]:.1f}% on the dev set that chose it, so evaluate it on other users."
    )


def of_ablation(sweep: "Sweep", file: str) -> str:
    from geo_ray.evaluation.metrics import FIGURES

    shown = "accuracy", "acc161", "mean_km", "median_km"
    lines = [("", "".join(f"{name:>11}" for name in shown))]
    for row in sweep.table.iter_rows(named=True):
        cells = (FIGURES[name][1].format(row[name]) if row.get(name) is not None else "-" for name in shown)
        lines.append((row["model"], "".join(f"{cell:>11}" for cell in cells)))
    return f"{aligned(lines)}\n{file} has all the figures, and {file.removesuffix('csv')}png plots them."


def of_rows(folder: str) -> str:
    import polars as pl

    rows = pl.read_parquet(f"{folder}/*.parquet").filter(source="model").head(6)
    columns = "user_id", pl.coalesce("city", "admin1", "country", pl.lit("-")), "confidence", "evidence"
    lines = ((user, f"{place:14}{sure:<6.2f}{why}") for user, place, sure, why in rows.select(columns).rows())
    return f"\nSome users who have no geotag:\n{aligned(lines)}"


def aligned(lines: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"  {label:22}{value}" for label, value in lines)
