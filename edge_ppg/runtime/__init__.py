"""Model bundles and the int8 interpreter."""
