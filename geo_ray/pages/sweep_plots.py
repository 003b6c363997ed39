"""The plots of `tune` and `ablate`."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from geo_ray.pages.plotting import BLUE, GREY, ORANGE, as_png, styled

_LABELS = {"accuracy": "% in the right region", "acc161": "% within 161 km"}
PANELS_ACROSS = 3


def plot_of_trials(table: pl.DataFrame, settings: Sequence[str], metric: str, best: int) -> bytes:
    """A panel for each setting that varies."""
    table, across = table.drop_nulls(metric), min(len(settings), PANELS_ACROSS)
    down, scores = math.ceil(len(settings) / across), table[metric].to_numpy()
    is_best, spread = (table["trial"] == best).to_numpy(), np.random.default_rng(0).uniform(-0.12, 0.12, len(table))
    with styled(max(2.9 * across, 4.5), 2.7 * down + 0.4) as figure:
        panels = figure.subplots(down, across, sharey=True, squeeze=False)
        for axes, setting in zip(panels.flat, settings, strict=False):
            values = list(dict.fromkeys(table[setting]))
            at = np.array([values.index(own) for own in table[setting]])
            means = [scores[at == own].mean() for own in range(len(values))]
            axes.plot(means, color=GREY, linewidth=1, marker="_", markersize=18)
            axes.scatter(
                at + spread, scores, np.where(is_best, 50, 20), np.where(is_best, ORANGE, BLUE), alpha=0.8, zorder=3
            )
            axes.set_xticks(range(len(values)), [str(own)[-24:] for own in values], rotation=30 * (len(values) > 4))
            axes.set(xlabel=setting, xlim=(-0.5, len(values) - 0.5))
        for axes in panels.flat[len(settings) :]:
            axes.remove()
        figure.supylabel(_LABELS[metric], fontsize="medium")
        figure.suptitle("Each trial on the dev users. The best is orange, and means are grey.", fontsize="medium")
        return as_png(figure)


def plot_of_ablation(table: pl.DataFrame, metric: str) -> bytes:
    scores = dict(table.drop_nulls(metric).select("model", metric).iter_rows())
    fields = list(dict.fromkeys(name.partition(" ")[2] for name in table["model"] if " " in name))
    with styled(7.5, 1.2 + 0.3 * len(fields)) as figure:
        titles = {"only": "One field alone", "without": "All fields but one"}
        for axes, (which, title) in zip(figure.subplots(1, 2, sharex=True, sharey=True), titles.items(), strict=True):
            own = [scores.get(f"{which} {field}", math.nan) for field in fields]
            axes.bar_label(axes.barh(fields, own, 0.7, color=BLUE), fmt="{:.1f}", padding=5, fontsize=8)
            if "full" in scores:
                axes.axvline(scores["full"], color=ORANGE, linewidth=1.2, zorder=0.9)
            axes.set(title=title, xlabel=_LABELS[metric], ylim=(len(fields) - 0.4, -0.6))
            axes.margins(x=0.14)
            axes.grid(axis="y", visible=False)
        figure.supxlabel("On the dev users. The orange line is the full model.", fontsize="medium")
        return as_png(figure)
