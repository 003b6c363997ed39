"""The page of an evaluation: how wrong a model is, how well it knows that, and whom it fails."""

from typing import TYPE_CHECKING, Any

import babel
import polars as pl

from geo_ray.evaluation.metrics import FIGURES, in_words
from geo_ray.features.evidence import KINDS
from geo_ray.pages import charts
from geo_ray.pages.counts import FEWEST_USERS, LEVELS, STEP, STEPS, place_tree, totals
from geo_ray.pages.located import area_list
from geo_ray.pages.page import render
from geo_ray.places.distance import NEAR_KM
from geo_ray.places.gazetteer import gazetteer
from geo_ray.places.tables import COUNTRY, TOWN

if TYPE_CHECKING:
    from geo_ray.places.regions.areas import Areas

_EVIDENCE = {
    "location": "profile location",
    "description": "description or name",
    "text": "place in the text",
    "context": "language or time zone",
    "encoder": "wording",
    "contacts": "contacts",
    "shared": "shared contacts",
}
_GROUPS = {"country_name": "True country", "lang": "Language", "evidence": "Strongest evidence"}


def evaluated_page(figures: dict[str, Any], outcomes: pl.DataFrame, areas: "Areas | None") -> bytes:
    noun, are_named = f"{figures['by']}s", figures["named_regions"]
    promise = "in the right area" if are_named else f"within {NEAR_KM:.0f} km"
    rows = _with_true_places(outcomes, areas if are_named else None)
    data = {
        "noun": noun,
        "promise": promise,
        "totals": totals(rows),
        "places": place_tree(rows),
        "areas": area_list(rows, areas),
        "summary": _summary(figures, noun),
        "tables": [_breakdown(rows, name, title, noun) for name, title in _GROUPS.items()],
        "firstStep": 0,
    }
    about = (
        f"The model placed {figures['n']:,} {noun} without seeing their geotags. Right means {promise}, and claimed is "
        "the mean confidence. People who geotag are not typical, so it may do worse on others. Groups of fewer than "
        f"{FEWEST_USERS} users are not shown on their own."
    )
    drawn = [
        charts.error_curve(outcomes["km"].to_numpy(), noun),
        charts.accuracy_by_coverage(outcomes, noun, promise),
        charts.calibration(outcomes, promise),
        charts.counts_by_region(_region_counts(outcomes, areas), noun),
    ]
    return render("How well the model does", about, data, "".join(drawn))


def _with_true_places(outcomes: pl.DataFrame, areas: "Areas | None") -> pl.DataFrame:
    earth, place = gazetteer(), outcomes["true_place"].to_numpy()
    area = outcomes["true_region"].to_numpy()
    in_area: Any = (
        {"region": pl.Series(areas.names)[area], "lat": areas.lat[area], "lon": areas.lon[area]} if areas else {}
    )
    countries = earth.descriptions.filter(earth.places.level == COUNTRY).select("country", country_name="name")
    reasons = {number: _EVIDENCE[kind] for number, kind in enumerate(KINDS)}
    rows = outcomes.hstack(earth.descriptions[place].select(LEVELS[TOWN])).with_columns(
        STEP,
        pl.col("lang").str.head(12).replace(_language_names()).fill_null("not stated"),
        **{"region": pl.lit(None, pl.String), "lat": 0.0, "lon": 0.0} | in_area,
        evidence=pl.col("reason").replace_strict(reasons, default="none"),
        n=pl.lit(1, pl.Int64),
        right=pl.col("as_promised").cast(pl.Int64),
    )
    return rows.join(countries, "country", "left")


def _language_names() -> dict[str, str]:
    names = dict(babel.Locale("en").languages)
    # Twitter keeps two codes that were withdrawn.
    return names | {"in": names["id"], "iw": names["he"]}


def _summary(figures: dict[str, Any], noun: str) -> dict[str, Any]:
    titles = {"without_check_ins": "Without check-in and photo apps", "against": "The other model"}
    models = {f"All {noun}": figures} | {title: figures[name] for name, title in titles.items() if name in figures}
    worded = [in_words(own) if own else None for own in models.values()]
    rows = [[noun, *(f"{own['n'] if own else 0:,}" for own in models.values())]]
    rows += [[label, *("\n".join(own[label]) if own else "–" for own in worded)] for label, _ in FIGURES.values()]
    return {"header": ["With 95% intervals", *models], "rows": rows}


def _breakdown(rows: pl.DataFrame, name: str, title: str, noun: str) -> dict[str, Any]:
    def at(step: int) -> list[tuple]:
        is_large = pl.col("user").n_unique() >= FEWEST_USERS
        kept = rows.filter(pl.col("step") >= step).with_columns(group=pl.when(is_large.over(name)).then(name))
        groups = kept.filter(is_large.over("group")).group_by("group")
        table = groups.agg(
            pl.len(), (pl.mean("right") * 100).round(1), pl.median("km").round(), (pl.mean("confidence") * 100).round(1)
        )
        ordered = table.sort(pl.col("group").is_null(), -pl.col("len").cast(pl.Int64), "group")
        return ordered.with_columns(pl.col("group").fill_null("all others")).rows()

    header = [title, noun, "% right", "median km", "% claimed"]
    return {"name": title, "header": header, "decimals": [0, 0, 1, 0, 1], "steps": list(map(at, range(STEPS)))}


def _region_counts(outcomes: pl.DataFrame, areas: "Areas | None") -> pl.DataFrame:
    """`name`, `true` and `answered`, where either side has enough users."""
    true, answered = (
        outcomes.group_by(region=f"{side}_region").agg(pl.len().alias(side), users=pl.n_unique("user"))
        for side in ("true", "answered")
    )
    both = true.join(answered, "region", "full", coalesce=True).fill_null(0).sort("region")
    both = both.filter(pl.max_horizontal("users", "users_right") >= FEWEST_USERS)
    names = pl.Series(areas.names) if areas else gazetteer().descriptions["name"]
    return both.select("true", "answered", name=names.gather(both["region"]))
