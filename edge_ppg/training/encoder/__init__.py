"""The causal encoder and its forecast head."""
