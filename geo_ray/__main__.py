"""`python -m geo_ray` is the command line."""

from geo_ray.cli import main

main()
