"""Subjects to numbers: tokens, located evidence, and candidate places with their features."""
