"""A second pass over a whole recording's beats, which may look ahead as no reading can."""
