#!/usr/bin/env python3
"""`ray job submit -- jobs/locate.py ARGUMENTS` runs `geo-ray locate ARGUMENTS` on the cluster."""

import sys

from geo_ray.cli import main

main(["locate", *sys.argv[1:]])
