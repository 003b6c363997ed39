#!/usr/bin/env python3
"""`ray job submit -- jobs/train.py ARGUMENTS` runs `geo-ray train ARGUMENTS` on the cluster."""

import sys

from geo_ray.cli import main

main(["train", *sys.argv[1:]])
