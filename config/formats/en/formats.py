"""How the admin's lists write a moment: like every other screen, on a 24-hour clock and with its zone."""

DATETIME_FORMAT = "j M Y, H:i e"
