from django.contrib import admin
from django.urls import include, path

from config.api.routes import api

urlpatterns = [
    path("", include("planner.urls")),
    path("", include("notifications.urls")),
    path("", include("bookings.urls")),
    path("api/v1/", api.urls),
    path("admin/", admin.site.urls),
]
