"""Readings to an MQTT broker, with Home Assistant discovery."""
