"""Files and recordings in; terminal, JSON Lines and CSV out."""
