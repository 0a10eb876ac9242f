"""Writing, replaying, describing and converting recordings of bands."""
