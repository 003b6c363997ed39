"""Strings to tokens and hashes, alike for place names and for posts."""
