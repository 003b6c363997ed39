"""`locate`: an archive in, a folder of located rows out. Run again, it does only what is new."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from geo_ray.config import By, Unit
from geo_ray.errors import UsageError
from geo_ray.lacking_fields import warning_of_lack
from geo_ray.locator import Locator, choose_by, unit_of
from geo_ray.pipelines.engine import POSTS_THAT_REPAY_RAY, Engine, engine, wants_ray
from geo_ray.pipelines.lock import Lock
from geo_ray.pipelines.nightly import guards
from geo_ray.pipelines.nightly.memo import Memo
from geo_ray.pipelines.nightly.output import Output
from geo_ray.pipelines.nightly.scoring import score_store
from geo_ray.pipelines.nightly.store import PostStore
from geo_ray.pipelines.state import State, digest, release, write_table
from geo_ray.posts.archive import OpenFile
from geo_ray.posts.files import list_files
from geo_ray.posts.tally import Tallies
from geo_ray.progress import Stopwatch, log
from geo_ray.saved_model import fingerprint
from geo_ray.shards import BUCKET
from geo_ray.storage import Location

# By post, threads hold one wave at a time, and up to here a wave is of the least size.
POSTS_IN_WAVES = 12_000_000


@dataclass(frozen=True)
class Located:
    by: By
    counts: pl.DataFrame  # rows by source and resolution
    tallies: Tallies
    run: dict[str, Any]  # what this run did, as the manifest has it
    state: Location


def locate_archive(inputs: Sequence[str], out: str, locator: Locator, replace: bool = False) -> Located:
    run = _Run(inputs, Output.at(Location.of(out), locator.config.output.format), locator, replace)
    locator.scorer.prepare()
    with run.output.folder.drafting() as lock:
        try:
            return run.complete(lock)
        except UsageError:
            run.leave_no_empty_state()
            raise


class _Run:
    def __init__(self, inputs: Sequence[str], output: Output, locator: Locator, replace: bool) -> None:
        self.output, self._locator, self._config, self._replace = output, locator, locator.config, replace
        self._watch = Stopwatch()
        self._previous: dict[str, Any] | None = None
        self._state = State.of(output.folder.location, self._config.runtime)
        self._folder = self._state.own("locate")
        self._patterns, self._inputs = inputs, sorted(str(Location.of(path)) for path in inputs)
        areas = locator.scorer.areas
        apart = {"input": {"exclude"}, "output": {"format"}}
        shaping = {
            "model": fingerprint(locator.model),
            "areas": areas and digest(areas.to_table()),
            **self._config.model_dump(mode="json", include={"by", "input", "regions", "output"}, exclude=apart),
        }
        self._request = shaping | {"format": output.format}
        self._maker = digest(release(), shaping, locator.model.calibration)

    def complete(self, lock: Lock) -> Located:
        with self._watch("listing"):
            self._previous = previous = self.output.previous(self._request)
            self._files = list_files(self._patterns, skip=self.output.folder.location)
            store = self._open_store(lock)
            unread = store.unread(self._files)
        stamps = [(str(file.location), file.name, file.stamp) for file in self._files]
        contents = digest(self._maker, self.output.format, stamps, self._locator.excluded.hashes)
        is_done = previous and not unread and contents == previous["contents"] == store.ledger.published
        if previous and is_done and self.output.is_whole(previous):
            manifest: dict[str, Any] = previous | {"inputs": self._inputs, "run": self._describe_run(store, scored=0)}
            self.output.note_idle_run(manifest)
        else:
            with engine(self._config.runtime, self._wants_ray(store, unread)) as chosen:
                by = self._update(store, unread, chosen)
                written, scored = self._score(store, by, chosen)
            manifest = self._manifest(store, by, written, scored) | {"contents": contents}
            lock.check()
            self.output.publish(manifest, store.ledger.tallies, previous)
            store.commit(published=contents)
        if warning := warning_of_lack(self._locator.model, store.ledger.tallies.shares_filled()):
            log.warning(warning)
        counts = pl.DataFrame(manifest["counts"], {"source": pl.String, "resolution": pl.String, "rows": pl.Int64})
        return Located(manifest["by"], counts, store.ledger.tallies, manifest["run"], self._folder)

    def leave_no_empty_state(self) -> None:
        if not (self._folder / "posts").names():
            self._state.discard(self._folder)
        elif not self._previous:
            log.info(f"What was read is kept for the next run in {self._folder}")

    def _open_store(self, lock: Lock) -> PostStore:
        excluded, record = self._locator.excluded, self._folder / "excluded"
        recorded = guards.recorded_exclusions(record)
        if (previous := self._previous) and not self._replace:
            # Format 1 does not list its files.
            inputs = {} if previous["files"] else {"inputs": self._inputs}
            before = previous["request"] | {name: previous[name] for name in inputs}
            self.output.folder.refuse_other(before, self._request | inputs)
            guards.refuse_lost_input(previous, self._inputs, self._files)
            guards.refuse_lifted_exclusions(previous, excluded, recorded)
        if not self._files:
            raise UsageError(f"There are no posts in {', '.join(self._patterns)}.")
        store = PostStore(self._state.make(self._folder), self._config, excluded, lock.check)
        if recorded is None or not excluded.includes(recorded):
            store.clear()
        if excluded.count and not (recorded and recorded.includes(excluded)):
            self._state.prepared.remove()
        write_table(record, excluded.hashes)
        return store

    def _wants_ray(self, store: PostStore, unread: list[OpenFile]) -> bool:
        """By post, those that have been scored cost next to nothing."""
        ledger, memos = store.ledger, (self._folder / "scored").names()
        is_scored = ledger.published and ledger.unit == "post" and all(name.startswith(self._maker) for name in memos)
        stored = 0 if is_scored and memos else ledger.tallies.rows
        posts = stored + sum(own.estimated_posts for own in unread)
        is_light = (self._config.by or self._locator.model.unit) == "post" and not self._locator.scorer.is_heavy
        # A wave is of whole files.
        fits_waves = is_light and all(own.estimated_posts <= POSTS_THAT_REPAY_RAY for own in unread)
        return wants_ray(posts, self._config.runtime, POSTS_IN_WAVES if fits_waves else POSTS_THAT_REPAY_RAY)

    def _update(self, store: PostStore, unread: list[OpenFile], chosen: Engine) -> By:
        asked, trained_for, has_users, has_profiles = self._config.by, self._locator.model.unit, False, False

        def unit_for(tallies: Tallies) -> Unit:
            nonlocal has_users, has_profiles
            # Once seen, these count for the whole run, though the store be cleared.
            has_users |= tallies.has_users
            has_profiles |= tallies.total("profiles") > 0
            # A profile must share a bucket with its user's posts, even by post.
            return "user" if has_profiles else unit_of(asked or choose_by(None, trained_for, has_users))

        while True:
            with self._watch("reading"):
                is_read = store.take_in(unread, chosen, unit_for)
            if is_read:
                by = self._choose_by(store.ledger.tallies)
                with self._watch("forgetting"):
                    to_reread = store.tidy(chosen)
                if store.forgotten or store.scrubbed:
                    self._state.prepared.remove()
                if not to_reread:
                    return by
            unread = store.unread(self._files)

    def _choose_by(self, tallies: Tallies) -> By:
        tallies.refuse_if_empty()
        by = choose_by(self._config.by, self._locator.model.unit, tallies.has_users)
        if self._previous and not self._replace:
            self.output.folder.refuse_other({"by": self._previous["by"]}, {"by": by})
        return by

    def _score(self, store: PostStore, by: By, chosen: Engine) -> tuple[pl.DataFrame, int]:
        buckets = store.buckets
        maker = f"{self._maker}-{by}" + "-profiles" * buckets.has_only_profiles
        memo = Memo(self._folder / "scored", maker, buckets.unit, store.ledger.buckets)
        memo.folder.make_folder()
        written, scored = score_store(buckets, memo, self._locator, by, self.output.draft, chosen, self._watch)
        memo.folder.keep_only([memo.name(bucket) for bucket in written.get_column(BUCKET, default=pl.Series())])
        if len(written):
            return written, scored
        if not self._previous:
            raise UsageError("Every post in the input has been deleted or excluded.")
        return self.output.draft(0, self._locator.no_rows(by)), 0

    def _manifest(self, store: PostStore, by: By, written: pl.DataFrame, scored: int) -> dict[str, Any]:
        tallies, entries = store.ledger.tallies, store.ledger.files
        counts = written.drop_nulls("source").group_by("source", "resolution").agg(pl.sum("rows")).sort(pl.all())
        parts = dict(written.select("part", "size").unique().sort("part").rows())
        return {
            "request": self._request,
            "inputs": self._inputs,
            "by": by,
            "run": self._describe_run(store, scored),
            "posts": tallies.total("posts"),
            "rows": counts["rows"].sum(),
            "counts": counts.to_dicts(),
            "excluded": self._locator.excluded.count,
            "rejected": tallies.causes,
            "damaged": tallies.damage,
            "buckets": store.ledger.buckets,
            **self.output.arranged(parts, int(counts["rows"].sum()), store.buckets.unit),
            "files": {address: {"posts": entries[address].tally.posts} for address in sorted(entries)},
        }

    def _describe_run(self, store: PostStore, scored: int) -> dict[str, Any]:
        before = self._previous["files"] if self._previous else {}
        return {
            "started": self._watch.started.isoformat(timespec="seconds"),
            "files_read": len(store.read),
            "files_unchanged": len(self._files) - len(store.read),
            "files_gone": len(before.keys() - store.ledger.files.keys()),
            "posts_forgotten": store.forgotten,
            "scored": scored,
            "seconds": self._watch.seconds(),
        }
