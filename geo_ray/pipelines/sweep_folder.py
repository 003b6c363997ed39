"""A sweep's folder: the record of its finished trials, their table, and the best model so far."""

import json
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import polars as pl

from geo_ray.pages.sweep_plots import plot_of_ablation, plot_of_trials
from geo_ray.pipelines.out_folder import OutFolder
from geo_ray.saved_model import EVENTS, Model, model_files
from geo_ray.saved_model import MANIFEST as MODEL_MANIFEST
from geo_ray.storage import Location
from geo_ray.training.grids import Trial

FORMAT, FORMAT_VERSION, MANIFEST = "geo-ray sweep", 1, "_sweep.json"
TRIALS, ABLATION, BEST, LEADER = "trials.csv", "ablation.csv", "best", "_leader-"
PLOTS, LOGS = {TRIALS: "trials.png", ABLATION: "ablation.png"}, "logs"
_RESULTS = *PLOTS, *PLOTS.values(), BEST, LOGS


class SweepFolder:
    """A trial is finished once the manifest says so. Each write leaves a folder that can be resumed."""

    def __init__(self, location: Location, table: str, trials: Sequence[Trial], metric: str) -> None:
        self._folder = OutFolder(location, MANIFEST, FORMAT, FORMAT_VERSION, rf"{'|'.join(_RESULTS)}|{LEADER}\d+")
        self._table, self._trials, self._metric = table, trials, metric
        self._request: dict[str, Any] = {}
        self.results: dict[int, dict[str, Any]] = {}

    def resume(self, request: dict[str, Any], replace: bool) -> None:
        self._request = json.loads(json.dumps({**request, "trials": [trial.settings for trial in self._trials]}))
        if (previous := self._folder.previous()) and not replace:
            # Older sweeps know their inputs only by size.
            self._folder.refuse_other({"contents": request["contents"], **previous["request"]}, self._request)
            self.results = {int(number): result for number, result in previous["results"].items()}

    def drafting(self) -> AbstractContextManager:
        return self._folder.drafting()

    def record(self, number: int, result: dict[str, Any], model: Model | None, events: bytes) -> None:
        if not self.results:
            # A sweep that is being replaced goes only now that there is something to put in its place.
            self._write_manifest()
            self._remove(*_RESULTS, LEADER)
        self.results[number] = result
        if events:
            (logs := self._folder.location / LOGS / f"trial-{number}").make_folder()
            (logs / EVENTS).write_bytes(events)
        leader = self._folder.location / f"{LEADER}{self.best}"
        if model and number == self.best:
            leader.make_folder()
            for name, content in model_files(model).items():
                (leader / name).write_bytes(content)
        self._write_manifest()
        self._remove(LEADER, but=f"{LEADER}{self.best}")
        self._write_table()

    def finish(self) -> None:
        self._write_table()
        self._write_plot()
        leader, best = self._folder.location / f"{LEADER}{self.best}", self._folder.location / BEST
        # S3 cannot move a folder at one stroke. Either of the two is whole while it has its manifest.
        if MODEL_MANIFEST in (names := leader.names()):
            (best / MODEL_MANIFEST).remove_file()
            best.remove()
            best.make_folder()
            for name in sorted(names, key=lambda name: name == MODEL_MANIFEST):
                (leader / name).copy_to(best / name)
            (leader / MODEL_MANIFEST).remove_file()
        self._remove(LEADER)

    @property
    def best(self) -> int | None:
        """Of equals, the first."""
        scores = {number: own[self._metric] for number, own in sorted(self.results.items()) if self._metric in own}
        return max(scores, key=scores.__getitem__, default=None)

    def table(self) -> pl.DataFrame:
        def cell(value: Any) -> Any:
            return ",".join(map(str, value)) if isinstance(value, list) else value

        rows = [
            {"trial": number, **{key: cell(value) for key, value in self._trials[number].columns.items()}, **result}
            for number, result in sorted(self.results.items())
        ]
        return pl.DataFrame(rows, strict=False, infer_schema_length=None)

    def _write_manifest(self) -> None:
        manifest = {"format": FORMAT, "version": FORMAT_VERSION, "request": self._request, "results": self.results}
        (self._folder.location / MANIFEST).write_bytes(json.dumps(manifest, indent=1).encode())

    def _write_table(self) -> None:
        (self._folder.location / self._table).write_bytes(self.table().write_csv().encode())

    def _write_plot(self) -> None:
        if (best := self.best) is None:
            return
        if self._table == TRIALS:
            plot = plot_of_trials(self.table(), list(self._trials[0].columns), self._metric, best)
        else:
            plot = plot_of_ablation(self.table(), self._metric)
        (self._folder.location / PLOTS[self._table]).write_bytes(plot)

    def _remove(self, *starts: str, but: str = "") -> None:
        for name in self._folder.location.names():
            if name.startswith(starts) and name != but:
                (self._folder.location / name).remove()
