"""Heart-rate variability over any span, from normal-to-normal intervals that may have holes."""
