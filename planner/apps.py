from importlib import import_module

from django.apps import AppConfig


class PlannerConfig(AppConfig):
    name = "planner"

    def ready(self) -> None:
        import_module("planner.receivers")
        # These declare the kinds of message that they send.
        import_module("planner.requests.lifecycle")
        import_module("planner.customers.links")
        import_module("planner.sales.notices")
        import_module("planner.sales.maintenance_notices")
        import_module("planner.order_form.documents")  # and this what some of them carry
