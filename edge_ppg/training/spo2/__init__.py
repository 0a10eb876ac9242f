"""Training for SpO2 by predictor-guided reconstruction."""
