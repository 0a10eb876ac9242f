"""The heart-rate recipe: episodes of known rate, the network and its training."""
