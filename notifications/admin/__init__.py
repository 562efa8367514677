from notifications.admin import alerts, messages, subscriptions

__all__ = ["alerts", "messages", "subscriptions"]
