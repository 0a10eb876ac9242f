"""The bridge against virtual bands: its cost, a soak, and kills while recording."""
