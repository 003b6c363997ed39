"""Train the paper's presets on each corpus, alone and with evidence, and score them as default_accuracy.py does.

python benchmarks/fusion_accuracy.py DATA --models FOLDER
"""

from itertools import product

from default_accuracy import CORPORA, FIGURES, evaluate, parse_arguments, train


def main() -> None:
    arguments = parse_arguments(__doc__)
    print(f"| corpus | preset | evidence | {' | '.join(FIGURES)} | training |\n|{' --- |' * (4 + len(FIGURES))}")
    for preset, corpus, evidence in product(["fusion-twitterus", "fusion-wnut"], CORPORA, ["false", "true"]):
        model = arguments.models / f"{corpus}-{preset}-{evidence}"
        cost = train(arguments.data, corpus, model, f"--preset {preset} --set evidence.enabled={evidence}")
        print(f"| {corpus} | {preset} | {evidence} | {evaluate(arguments.data, corpus, model)} | {cost} |", flush=True)


if __name__ == "__main__":
    main()
