"""How a model is made from posts, on either engine."""
