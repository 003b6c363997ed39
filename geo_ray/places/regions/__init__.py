"""Region schemes: the ways of dividing the earth that a model learns and answers in."""
