from notifications.admin import alerts, messages

__all__ = ["alerts", "messages"]
