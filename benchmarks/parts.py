"""Run several of the scripts here in turn, as the parts of one benchmark."""

import argparse
import subprocess
import sys
from pathlib import Path


def run_parts(parser: argparse.ArgumentParser, parts: dict[str, list[str]]) -> None:
    """Each part is a few commands, in which `{name}` stands for that argument."""
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    for name in arguments.only:
        print(f"\n## {name}\n", flush=True)
        for script, *words in map(str.split, parts[name]):
            filled = [word.format(**vars(arguments)) for word in words]
            subprocess.run([sys.executable, Path(__file__).with_name(script), *filled], check=True)
