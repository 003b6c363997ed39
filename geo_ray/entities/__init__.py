"""Geographic entities: knowledge bases, the mentions in a post, and the links between the two."""
