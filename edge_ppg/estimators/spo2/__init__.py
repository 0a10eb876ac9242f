"""SpO2: the networks at work, the rules for showing their answer, and calibration."""
