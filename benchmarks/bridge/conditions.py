"""The poor link that the benchmarks of the bridge share."""

from edge_ppg.simulation.virtual.air import Air

AIR = Air(interval_s=0.045, loss=0.005, stalls_per_s=0.5, mean_stall_s=0.25)
CLOCK_ERROR = 0.01
