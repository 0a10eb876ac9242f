"""Every recording in a folder, on all cores."""
