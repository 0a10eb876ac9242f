"""How well a band agrees with a reference device."""
