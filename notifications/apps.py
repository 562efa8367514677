from importlib import import_module

from django.apps import AppConfig


class NotificationsConfig(AppConfig):
    name = "notifications"

    def ready(self) -> None:
        # Importing these registers their signal receivers and "still true?" checks.
        for module in ("events", "alerts.matching", "alerts.checks"):
            import_module(f"notifications.{module}")
