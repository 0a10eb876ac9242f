"""The heart-rate recipe: simulated episodes, the network and its training."""
