from django.apps import AppConfig


class BookingsConfig(AppConfig):
    name = "bookings"

    def ready(self) -> None:
        from bookings.calls import cancel_calls_of
        from planner.signals import request_closed

        request_closed.connect(cancel_calls_of)
