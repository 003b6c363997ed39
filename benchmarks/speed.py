"""Every timing of docs/benchmarks.md, each beside its peer or baseline. All the parts take hours on two cores.

    python benchmarks/speed.py DATA --work FOLDER --model MODEL --peers PEERS/bin/python [--only PART...]

PEERS is an environment with `pip install carmen local-geocode networkx`.
"""

import argparse

from parts import run_parts

_SHARED = "{data} --work {work} --model {model} --peers {peers}"
PARTS = {
    "peers": [f"peer_speed.py {_SHARED}"],
    "features": [f"feature_speed.py {_SHARED}"],
    "floors": ["floors.py {data} --work {work} --model {model}"],
    "reading": ["ingest.py {data} --work {work}"],
    "report": ["report_scale.py --work {work}"],
    "fusion": [
        "fusion_inputs.py {data}/iowa-2017/train.jsonl.xz --out {work}/iowa.safetensors",
        "fusion_speed.py {work}/iowa.safetensors --rounds 1",
    ],
    "transformer": ["transformer_speed.py {data}/japan/monuments"],
    "scale": ["scale.py {data} --work {work}"],
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder that holds world-2020, iowa-2017, formats and japan")
    parser.add_argument("--work", required=True, help="a folder for about 40 GB of files")
    parser.add_argument("--model", required=True, help="a default model, trained on world-2020/train")
    parser.add_argument("--peers", required=True, help="the Python that has the peers")
    run_parts(parser, PARTS)
