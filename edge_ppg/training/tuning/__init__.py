"""Tunes the pulse stage to a user's sensor."""
