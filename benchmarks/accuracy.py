"""Every accuracy figure of docs/benchmarks.md. The default part takes five minutes on two cores, and all take hours.

python benchmarks/accuracy.py DATA --models FOLDER [--only PART...]
"""

import argparse

from parts import run_parts

PARTS = {
    "default": ["default_accuracy.py {data} --models {models}", "viral_retweet.py {data} --model {models}/world-2020"],
    "japan": ["japan_accuracy.py {data} --models {models}"],
    "ginza": ["japan_accuracy.py {data} --models {models} --ginza"],
    "fusion": ["fusion_accuracy.py {data} --models {models}"],
    "transformer": ["bert_variants.py {data} --models {models}"],
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder that holds world-2020, iowa-2017, geotext and japan")
    parser.add_argument("--models", required=True, help="where to save the trained models")
    run_parts(parser, PARTS)
