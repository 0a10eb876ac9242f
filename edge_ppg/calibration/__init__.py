"""SpO2 curves, and fitting them to recordings made beside a reference oximeter."""
