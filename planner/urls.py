from planner.views import plan, quotes, requests, size

app_name = "planner"
urlpatterns = [*plan.urlpatterns, *size.urlpatterns, *requests.urlpatterns, *quotes.urlpatterns]
