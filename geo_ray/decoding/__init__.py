"""From a belief over places to located rows."""
