"""Radio in, timed samples out."""
