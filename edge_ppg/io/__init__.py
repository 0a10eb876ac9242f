"""Sources of samples: files, bands and the demo."""
