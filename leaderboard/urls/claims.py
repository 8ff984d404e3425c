from django.urls import path

from leaderboard.views import claims, official, sharing

urlpatterns = [
    path("claims/", claims.claims_page, name="claims"),
    path("claims/propose/", claims.propose, name="claim-propose"),
    path("claims/official/", official.import_page, name="official-import"),
    path("claims/<int:pk>/", claims.claim_page, name="claim"),
    path("claims/<int:pk>/decide/", claims.decide, name="claim-decide"),
    path("claims/<int:pk>/retract/", claims.retract, name="claim-retract"),
    path("claims/<int:pk>/attach/", claims.attach, name="claim-attach"),
    path("claims/<int:pk>/detach/<int:run>/", claims.detach, name="claim-detach"),
    path("claims/<int:pk>/badge.svg", sharing.claim_badge, name="claim-badge"),
    path("runs/<int:pk>/badge.svg", sharing.run_badge, name="run-badge"),
    path("runs/<int:pk>/download/", sharing.download_page, name="run-download"),
]
