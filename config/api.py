from ninja import NinjaAPI

api = NinjaAPI(title="GPU Planner", version="1", urls_namespace="api")
for router in (
    "inventory.api.router",
    "planner.api.sizing.router",
    "planner.api.fit.router",
    "planner.api.requests.router",
    "bookings.api.router",
    "notifications.api.router",
):
    api.add_router("", router)
