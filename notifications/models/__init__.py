from notifications.models import alerts, messages

__all__ = ["alerts", "messages"]
