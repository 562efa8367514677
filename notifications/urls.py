from notifications.views import alerts, launch

app_name = "notifications"
urlpatterns = [*launch.urlpatterns, *alerts.urlpatterns]
