"""Build a knowledge base from Wikipedia dumps and tables of places."""
