"""How each kind of device is recognised, started and decoded."""
