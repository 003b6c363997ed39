"""How good predictions are, and how to make their confidence true."""
