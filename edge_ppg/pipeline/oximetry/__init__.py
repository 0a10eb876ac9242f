"""Signal processing for SpO2: the light of each colour over its own level, as the networks take it."""
