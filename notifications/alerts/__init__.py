"""Alerts: setting them, what would satisfy them, and what their owners are told. `matching` fires them."""
