from django.contrib import admin
from django.urls import include, path

# Here and not at start-up, where the admin would double the time that every command and worker takes to load.
admin.autodiscover()

urlpatterns = [
    path("admin/", admin.site.urls),
    path("api/v1/", include("leaderboard.api.urls")),
    path("", include("leaderboard.urls")),
]
handler400 = "leaderboard.views.errors.bad_request"
handler403 = "leaderboard.views.errors.forbidden"
handler404 = "leaderboard.views.errors.not_found"
handler500 = "leaderboard.views.errors.server_error"
