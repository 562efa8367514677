from bookings.admin import calls, hosts

__all__ = ["calls", "hosts"]
