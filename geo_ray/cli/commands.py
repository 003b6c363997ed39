"""Each command: its arguments, the pipeline that it runs, and what it prints."""

import json as json_format
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

from geo_ray.cli import summaries
from geo_ray.cli.evaluation import of_tables
from geo_ray.cli.options import Common, Learning, Regions, Settings
from geo_ray.errors import UsageError

app = App(
    name="geo-ray",
    suppress_keyboard_interrupt=False,
    help="Place social-media users and posts at city or region level.",
    default_parameter=Parameter(negative=(), show_default=False),
)
knowledge_bases = app.command(App(name="kb", help="Knowledge bases of places and other geographic entities."))
Several = Annotated[list[str] | None, Parameter(consume_multiple=True)]
Inputs = Annotated[list[str], Parameter(name="INPUT")]
DEMO = "geo-ray-demo"


@app.command
def inspect(inputs: Inputs, /, *, graph: str | None = None, common: Common = Common()) -> int:
    """Say what an archive holds, and what to run next.

    Parameters
    ----------
    inputs
        Files, folders or globs.
    graph
        A .graphml file to write the mention graph to.
    """
    from geo_ray.cli.survey import of_survey
    from geo_ray.pipelines.inspect import inspect_archive

    survey = inspect_archive(inputs, common.to_config(), graph)
    print(of_survey(survey, [*inputs, *common.as_arguments()]))
    return summaries.warn(survey.tallies)


@app.command
def locate(
    inputs: Inputs,
    /,
    *,
    out: str,
    model: str | None = None,
    by: Literal["user", "post", "author"] | None = None,
    format: Literal["parquet", "geoparquet", "csv", "jsonl"] | None = None,
    within: str | None = None,
    min_confidence: float | None = None,
    keep: Several = None,
    known_users: str | None = None,
    state: str | None = None,
    replace: bool = False,
    regions: Regions = Regions(),
    common: Common = Common(),
) -> int:
    """Locate an archive's users or posts. Run again, it does only what is new.

    Parameters
    ----------
    inputs
        Files, folders or globs.
    out
        The folder to write the rows in.
    model
        A model that `train` made. The default is the built-in one.
    by
        Each user's home, where each post was written, or each post's author's home.
    format
        The default is parquet. geoparquet is for GIS, and csv for spreadsheets.
    within
        Rule out all countries but these, as in JP,KR.
    min_confidence
        Leave the place empty in rows that are less sure than this.
    keep
        Input columns to copy to the output.
    known_users
        A table of user,lat,lon: further accounts whose place is known.
    state
        The folder for working state, which holds post text. The default is beside --out.
    replace
        Replace an earlier result that had another model or other settings, or whose input has gone.
    """
    from geo_ray.locator import Locator
    from geo_ray.pipelines.locate import locate_archive
    from geo_ray.saved_model import load_model

    shown = {"format": format, "within": within, "min_confidence": min_confidence, "keep": keep}
    config = common.to_config(by=by, known_users=known_users, state=state, **shown, **asdict(regions))
    located = locate_archive(inputs, out, Locator(load_model(model), config), replace)
    print(summaries.of_located(located, out))
    return summaries.warn(located.tallies, out)


@app.command
def train(
    inputs: Inputs = [],
    /,
    *,
    out: str | None = None,
    replace: bool = False,
    learning: Learning = Learning(),
    regions: Regions = Regions(),
    common: Common = Common(),
) -> int:
    """Train a model on an archive's geotagged posts.

    Parameters
    ----------
    inputs
        Files, folders or globs. With none, it trains on the synthetic demo archive.
    out
        The folder to save the model in.
    replace
        Replace the model that is in that folder.
    """
    if inputs and not out:
        raise UsageError("Say where to save the model: --out FOLDER.")
    config = learning.to_config(common, regions)
    from geo_ray.pipelines.train import train_model

    if not inputs:
        inputs, replace = [_demo_archive()], replace or not out
        print(f"No input was given, so this trains on the synthetic demo archive in {inputs[0]}.", flush=True)
    out = out or str(Path(DEMO, "model").absolute())
    model, tallies = train_model(inputs, out, config, learning.dev, replace)
    print(summaries.of_model(model, out))
    return summaries.warn(tallies, out)


@app.command
def evaluate(
    inputs: Inputs,
    /,
    *,
    model: str | None = None,
    by: Literal["user", "post"] | None = None,
    within: str | None = None,
    labels: str | None = None,
    known_users: str | None = None,
    against: str | None = None,
    links: str | None = None,
    alone: bool = False,
    json: bool = False,
    report: str | None = None,
    regions: Regions = Regions(),
    common: Common = Common(),
) -> int:
    """Score a model against an archive's geotags, which it does not see.

    Parameters
    ----------
    inputs
        Files, folders or globs.
    model
        A model that `train` made. The default is the built-in one.
    by
        Score users or single posts.
    within
        Rule out all countries but these, as in JP,KR.
    labels
        A table of user,lat,lon or user,region, to use in place of the geotags.
    known_users
        A table of user,lat,lon: further accounts whose place is known.
    against
        Another model to compare it with, by a sign test. `built-in` is the built-in one.
    links
        A table of id,mention,entity, to use in place of the linker's links.
    alone
        Score each user as if the input held no other.
    json
        Print the figures as JSON.
    report
        An .html file to write: charts, a map of the errors, and whom the model fails.
    """
    from geo_ray.locator import Locator
    from geo_ray.pipelines.evaluate import evaluate_archive
    from geo_ray.saved_model import load_model

    config = common.to_config(by=by, within=within, labels=labels, known_users=known_users, **asdict(regions))
    other = load_model(None if against == "built-in" else against) if against else None
    figures, tallies = evaluate_archive(inputs, Locator(load_model(model), config), alone, other, links, report)
    print(json_format.dumps(figures, indent=2) if json else summaries.of_figures(figures) + of_tables(figures))
    return summaries.warn(tallies)


@app.command
def report(located: Annotated[str, Parameter(name="DIR")], /, *, out: str) -> int:
    """Make a page with a map and counts of what `locate` wrote. It needs no network.

    Parameters
    ----------
    located
        The folder that `locate` wrote.
    out
        The .html file to write.
    """
    from geo_ray.pipelines.report import report_located

    report_located(located, out)
    print(f"Open {out} in a browser to see the map.")
    return 0


@app.command
def share(model: str, /, *, out: str, replace: bool = False) -> int:
    """Write a copy of a model that holds no account.

    Parameters
    ----------
    model
        A model that `train` made.
    out
        The folder to save the copy in.
    replace
        Replace the model that is in that folder.
    """
    from geo_ray.pipelines.share import share_model

    share_model(model, out, replace)
    print(f"Saved a copy with no account in {out}. It may be less accurate: measure it with `geo-ray evaluate`.")
    return 0


@app.command
def tune(
    inputs: Inputs,
    /,
    *,
    out: str,
    grid: str = "table1",
    early_stopping: bool = False,
    replace: bool = False,
    learning: Learning = Learning(),
    regions: Regions = Regions(),
    common: Common = Common(),
) -> int:
    """Train a model for each point of a grid of settings, and keep the best. Run it again to resume.

    Parameters
    ----------
    inputs
        Files, folders or globs.
    out
        The folder for trials.csv, its plot and the model `best`.
    grid
        A TOML file that gives settings a list of values each, or table1: 32 sizes of the fusion network.
    early_stopping
        Stop the trials that fall behind (ASHA).
    replace
        Start afresh in a folder that holds a sweep.
    """
    from geo_ray.config import with_settings
    from geo_ray.pipelines.sweep import sweep
    from geo_ray.training.grids import grid_trials

    config = learning.to_config(common, regions, "fusion-twitterus" if grid == "table1" else "default")
    config = with_settings(config, {"tune.early_stopping": early_stopping or None})
    done = sweep(inputs, out, config, grid_trials(grid), dev=learning.dev, replace=replace)
    print(summaries.of_tuning(done, out, config.tune.metric))
    return summaries.warn_of_sweep(done)


@app.command
def ablate(
    inputs: Inputs,
    /,
    *,
    out: str,
    replace: bool = False,
    learning: Learning = Learning(),
    regions: Regions = Regions(),
    common: Common = Common(),
) -> int:
    """Train the fusion network on each field alone, and without each. Run it again to resume.

    Parameters
    ----------
    inputs
        Files, folders or globs.
    out
        The folder for ablation.csv and its plot.
    replace
        Start afresh in a folder that holds a sweep.
    """
    from geo_ray.pipelines.sweep import sweep
    from geo_ray.pipelines.sweep_folder import ABLATION
    from geo_ray.training.grids import ablation_trials

    config = learning.to_config(common, regions, "fusion-wnut")
    done = sweep(inputs, out, config, ablation_trials(config), ABLATION, learning.dev, replace)
    print(summaries.of_ablation(done, f"{out}/{ABLATION}"))
    return summaries.warn_of_sweep(done)


@knowledge_bases.command
def build(
    sources: Annotated[list[str], Parameter(name="SOURCE")],
    /,
    *,
    out: str,
    classes: str | None = None,
    vectors: str | None = None,
    replace: bool = False,
    settings: Settings = Settings(),
) -> int:
    """Build a knowledge base, for --kb.

    Parameters
    ----------
    sources
        Wikipedia dumps (CirrusSearch or pages-articles), and tables of name,kind,prefecture,lat,lon.
    out
        The folder to save it in.
    classes
        SHINRA's categorisation, which says which pages are geographic.
    vectors
        A word2vec file of entity vectors. The default is to train them.
    replace
        Replace the knowledge base that is in that folder.
    """
    from geo_ray.pipelines.kb import build_kb

    print(summaries.of_kb(build_kb(sources, out, settings.to_config(), classes, vectors, replace), out))
    return 0


@app.command
def demo(*, out: str = DEMO) -> int:
    """Generate a synthetic archive, train on it, locate it and map it.

    Parameters
    ----------
    out
        The folder to work in.
    """
    archive = _demo_archive(out)
    print(f"Wrote a synthetic archive to {archive}.\n", flush=True)
    train([archive], out=f"{out}/model", replace=True)
    print(flush=True)
    locate([archive], out=f"{out}/located", model=f"{out}/model", replace=True)
    print(summaries.of_rows(f"{out}/located"), end="\n\n", flush=True)
    return report(f"{out}/located", out=f"{out}/map.html")


def _demo_archive(folder: str = DEMO) -> str:
    from geo_ray.posts.synthetic import write_archive

    archive = Path(folder, "archive").absolute()
    # The demo replaces its own model and output, so it must be sure that they are its own.
    if any(Path(folder).glob("[!.]*")) and not any(archive.glob("synthetic-*")):
        raise UsageError(f"{folder} holds other files. The demo needs a new or empty folder.")
    write_archive(archive)
    return str(archive)
