"""The JSON API: each app's routes, behind one guard."""

from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI

from config.api.bodies import CheckedBodies
from config.api.guard import guarded

ROUTERS = (
    "inventory.api.router",
    "planner.api.sizing.router",
    "planner.api.fit.router",
    "planner.api.requests.router",
    "bookings.api.router",
    "notifications.api.router",
)


class PlannerAPI(NinjaAPI):
    def on_exception(self, request: HttpRequest, exc: Exception | type[Exception]) -> HttpResponse:
        # The guard answers every failure, once the transaction around the work has been undone.
        raise exc


api = PlannerAPI(title="GPU Planner", version="1", urls_namespace="api", parser=CheckedBodies())
api.add_decorator(guarded, mode="view")
for router in ROUTERS:
    api.add_router("", router)
