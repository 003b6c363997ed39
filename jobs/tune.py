#!/usr/bin/env python3
"""`ray job submit -- jobs/tune.py ARGUMENTS` runs `geo-ray tune ARGUMENTS` on the cluster."""

import sys

from geo_ray.cli import main

main(["tune", *sys.argv[1:]])
