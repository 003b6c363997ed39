"""Whole jobs over archives. The only code that imports Ray."""
