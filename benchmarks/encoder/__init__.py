"""The encoder's audit, ablations, transfer tasks and cost. All need the `train` extra."""
