"""One module per output of the monitor."""
