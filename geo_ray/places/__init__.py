"""The earth: distance, the gazetteer and region schemes."""
