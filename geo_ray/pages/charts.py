"""The four charts of an evaluation, as markup."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.ticker import NullLocator, PercentFormatter, StrMethodFormatter

from geo_ray.evaluation.metrics import BINS
from geo_ray.pages.plotting import BLUE, GREY, ORANGE, as_markup, styled
from geo_ray.places.distance import NEAR_KM

SIZE = 3.5, 3.1
MOST_NAMED, MOST_DRAWN = 6, 2000
_PERCENT, _WHOLE = PercentFormatter(1, 0), StrMethodFormatter("{x:,.0f}")


def error_curve(km: np.ndarray, noun: str) -> str:
    with styled(*SIZE) as figure:
        axes, reach, near = figure.add_subplot(), np.geomspace(1, 20_000, 200), (km <= NEAR_KM).mean()
        axes.plot(reach, np.searchsorted(np.sort(km), reach, "right") / len(km), color=BLUE, linewidth=2)
        axes.plot([NEAR_KM] * 2, [0, near], color=ORANGE, linewidth=1, marker="o", markevery=[1], markersize=5)
        axes.annotate(
            f"{near:.1%}\nwithin {NEAR_KM:.0f} km",
            (NEAR_KM, near / 2),
            (5, 0),
            textcoords="offset points",
            color=ORANGE,
        )
        axes.set(
            title="Error", xscale="log", xlim=(1, 20_000), ylim=(0, 1.02), xlabel="km from the geotag", ylabel=noun
        )
        axes.xaxis.set(major_formatter=_WHOLE, minor_locator=NullLocator())
        axes.yaxis.set_major_formatter(_PERCENT)
        return as_markup(figure, f"The share of {noun} that are placed within each distance.")


def accuracy_by_coverage(outcomes: pl.DataFrame, noun: str, promise: str) -> str:
    is_right = _surest_first(outcomes)["as_promised"].to_numpy()
    kept = np.unique(np.ceil(np.linspace(0.05, 1, 96) * len(is_right)).astype(int))
    with styled(*SIZE) as figure:
        axes = figure.add_subplot()
        axes.plot(kept / len(is_right), is_right.cumsum()[kept - 1] / kept, color=BLUE, linewidth=2)
        axes.set(title="Accuracy against coverage", xlim=(0, 1), ylim=(0, 1.02), xlabel=f"{noun} kept", ylabel=promise)
        for axis in axes.xaxis, axes.yaxis:
            axis.set_major_formatter(_PERCENT)
        return as_markup(figure, f"What is gained by keeping only the {noun} with the highest confidence.")


def calibration(outcomes: pl.DataFrame, promise: str) -> str:
    bins = np.array_split(_surest_first(outcomes)["confidence", "as_promised"].to_numpy(), min(BINS, len(outcomes)))
    (claimed, right), sizes = np.array([own.mean(axis=0) for own in bins]).T, np.array(list(map(len, bins)))
    with styled(*SIZE) as figure:
        axes = figure.add_subplot()
        axes.axline((0, 0), slope=1, color=GREY, linewidth=1, linestyle="--")
        axes.errorbar(claimed, right, 1.96 * np.sqrt(right * (1 - right) / sizes), color=BLUE, marker="o", markersize=4)
        axes.set(title="Calibration", xlim=(0, 1.02), ylim=(0, 1.02), xlabel="confidence", ylabel=promise)
        for axis in axes.xaxis, axes.yaxis:
            axis.set_major_formatter(_PERCENT)
        return as_markup(figure, "Ten bins of equal count, with 95% intervals. Below the line, the model is too sure.")


def counts_by_region(counts: pl.DataFrame, noun: str) -> str:
    """`counts`: name, true and answered."""
    true, answered = (pl.col(name).cast(pl.Float64) for name in ("true", "answered"))
    worst_first = counts.sort((answered - true).abs() / (answered + true).sqrt(), descending=True).head(MOST_DRAWN)
    most = 1.6 * max(counts.select(pl.max_horizontal(true, answered).max()).item() or 0, 10)
    with styled(*SIZE) as figure:
        axes = figure.add_subplot()
        axes.plot([0, most], [0, most], color=GREY, linewidth=1, linestyle="--")
        axes.scatter(worst_first["true"], worst_first["answered"], 16, BLUE, alpha=0.55, linewidths=0, clip_on=False)
        for scale, axis in (axes.set_xscale, axes.xaxis), (axes.set_yscale, axes.yaxis):
            scale("symlog", linthresh=10, linscale=0.7)
            axis.set_major_formatter(_WHOLE)
        axes.set(
            title="Counts by region", xlim=(0, most), ylim=(0, most), xlabel=f"true {noun}", ylabel=f"predicted {noun}"
        )
        figure.draw_without_rendering()
        taken: list = []
        for x, y, name in worst_first.head(MOST_NAMED).iter_rows():
            shown = "".join(filter(str.isprintable, name or ""))[:24]
            side: Any = (
                {"ha": "right", "va": "bottom"}
                if y > x and x > 5
                else {"ha": "left", "va": "top" if y < x and y else "bottom"}
            )
            label = axes.annotate(f" {shown} ", (x, y), fontsize=8, color=ORANGE, in_layout=False, **side)
            if label.get_window_extent().count_overlaps(taken):
                label.remove()
            else:
                taken.append(label.get_window_extent())
        return as_markup(figure, "Every best guess counts. Above the line, a region draws in those who are elsewhere.")


def _surest_first(outcomes: pl.DataFrame) -> pl.DataFrame:
    """Ties are in no order that has to do with the error."""
    return outcomes.sort("confidence", pl.col("km").hash(), descending=True)
