"""What the monitor costs: CPU time, start-up time and memory."""
