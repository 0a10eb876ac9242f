"""Heart rate, beats and HRV from raw PPG, once a second."""
