from bookings.models.calls import Call
from bookings.models.hosts import BusyFeed, DateOverride, Host, Hours

__all__ = ["BusyFeed", "Call", "DateOverride", "Host", "Hours"]
