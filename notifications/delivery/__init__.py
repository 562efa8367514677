"""Carrying messages out of the outbox. Only workers run this."""
