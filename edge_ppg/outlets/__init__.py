"""Where readings go: JSON Lines and CSV, the terminal, the live page and MQTT."""
