"""Time each command, and its forms in Python and as a job, on a small and a large input.

    python benchmarks/feature_speed.py DATA --work FOLDER --model MODEL --peers PEERS/bin/python

What has no peer is set beside a loop that only parses the same tweets. Jobs go to three nodes on this machine.
"""

import sys
import tempfile
from pathlib import Path

from grow import SMALL, grown
from measure import GEO_RAY, Cost, measure, watched
from peer_speed import emptied, parser_for, peer_commands

sys.path.append(str(Path(__file__).parents[1]))
from tests.cluster.nodes import Cluster

GEOTAGGED = 0.1
GRID = "encoder.width = [16, 32]\nevidence.enabled = false\n"
PEERS = {"locate": "carmen's command line", "inspect": "pandas"}
PYTHON = {
    "train": "import sys, geo_ray; geo_ray.train(sys.argv[2:], sys.argv[1])",
    "locate": (
        "import json, sys, geo_ray; "
        "geo_ray.load(sys.argv[1]).locate([json.loads(line) for file in sys.argv[2:] for line in open(file, 'rb')])"
    ),
}
JOBS = "train", "tune", "locate"


def commands_for(files: list[Path], model: str, grid: Path, out: Path) -> dict[str, list]:
    return {
        "inspect": files,
        "train": [*files, "--out", out / "model"],
        "tune": [*files, "--grid", grid, "--out", out / "sweep"],
        "evaluate": [*files, "--model", model],
        "locate": [*files, "--model", model, "--out", out / "located"],
        "report": [out / "located", "--out", out / "map.html"],
    }


def as_jobs(commands: dict[str, list], out: Path) -> dict[str, Cost]:
    costs = {}
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        cluster = Cluster(folder)
        try:
            cluster.start()
            for name in JOBS:
                emptied(out)
                with watched() as costs[name]:
                    status, said = cluster.run(name, *commands[name])
                if status:
                    sys.exit(said)
        finally:
            cluster.stop()
    return costs


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--peers", default=sys.executable)
    parser.add_argument("--tweets", type=int, nargs="+", default=[SMALL, 100_000])
    arguments = parser.parse_args()
    work, model = arguments.work.resolve(), str(Path(arguments.model).resolve())
    out, grid = emptied(work / "results"), work / "grid.toml"
    grid.write_text(GRID)

    def cell(cost: Cost | None) -> str:
        return f"{cost.seconds:.1f} ({cost.gigabytes:.1f})" if cost else ""

    print("| tweets | feature | command line | Python | job | baseline | its seconds |\n" + "| --- " * 7 + "|")
    for tweets in arguments.tweets:
        files = grown(arguments.data, work, tweets, GEOTAGGED)
        commands = commands_for(files, model, grid, out)
        jobs = as_jobs(commands, out)
        for name, words in commands.items():
            # `report` reads what `locate` has just written.
            if name != "report":
                emptied(out)
            peer, first = PEERS.get(name, "json.loads"), out / "own/model" if name == "train" else model
            in_python = measure([sys.executable, "-c", PYTHON[name], first, *files]) if name in PYTHON else None
            costs = measure([*GEO_RAY, name, *words]), in_python, jobs.get(name)
            baseline = measure(*peer_commands(arguments.peers, peer, files, out)).seconds
            print(f"| {tweets:,} | `{name}` | {' | '.join(map(cell, costs))} | {peer} | {baseline:.1f} |", flush=True)
    japan = arguments.data / "japan"
    others = {
        "kb build places.csv": ["kb", "build", japan / "places.csv"],
        "kb build jawiki-sample.xml.bz2": ["kb", "build", japan / "jawiki-sample.xml.bz2"],
        "share": ["share", model],
        "demo": ["demo"],
    }
    for name, words in others.items():
        print(
            f"| | `{name}` | {cell(measure([*GEO_RAY, *words, '--out', emptied(out) / 'made']))} | | | | |", flush=True
        )


if __name__ == "__main__":
    main()
