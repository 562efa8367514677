from bookings.views import book, calls

app_name = "bookings"
urlpatterns = [*book.urlpatterns, *calls.urlpatterns]
