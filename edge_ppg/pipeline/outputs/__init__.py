"""The stages that turn the pulse into one output each."""
