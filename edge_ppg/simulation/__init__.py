"""One physiological simulator, with its ground truth, for the demo, the tests and training."""

from edge_ppg.simulation.scenario import Gait, Gestures, PulseShape, Scenario
from edge_ppg.simulation.simulator import Simulation, simulate

__all__ = ["Gait", "Gestures", "PulseShape", "Scenario", "Simulation", "simulate"]
