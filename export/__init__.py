"""Trained float weights in, checked int8 bundles out."""
