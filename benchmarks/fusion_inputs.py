"""Turn a corpus into the tensors that fusion_speed.py trains on.

python benchmarks/fusion_inputs.py DATA/iowa-2017/train.jsonl.xz --out iowa.safetensors
"""

import argparse
import json

import torch
from safetensors.torch import save_file

from geo_ray.arrays import from_frame
from geo_ray.config import load_config
from geo_ray.encoders import to_batch
from geo_ray.features.fusion import FusionVocabulary
from geo_ray.pipelines.engine import THREADS
from geo_ray.pipelines.train import TrainingInput
from geo_ray.posts.holdout import DEV
from geo_ray.storage import Location
from geo_ray.training.materials import Storeroom


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("posts", nargs="+")
    parser.add_argument("--out", required=True)
    parser.add_argument("--preset", default="fusion-twitterus")
    arguments = parser.parse_args()
    config = load_config(arguments.preset, settings={"train.dev_share": 0.2})
    prepared, _ = TrainingInput(arguments.posts, [], [config], Location.of(arguments.out)).prepare(THREADS)
    materials = Storeroom(prepared).materials(config)
    tensors = to_batch(from_frame(materials.inputs.collect()))
    tensors["is_dev"] = tensors["role"] == DEV
    tensors["word_vectors"] = torch.tensor(*materials.pretrained.values())
    described = {
        "config": config.encoder.model_dump_json(),
        "sizes": json.dumps(FusionVocabulary(materials.blueprint.vocabulary).sizes),
        "classes": str(len(materials.classes)),
    }
    save_file(tensors, arguments.out, described)


if __name__ == "__main__":
    main()
