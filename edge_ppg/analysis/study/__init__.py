"""From recordings and their events to a row for each participant and condition."""
