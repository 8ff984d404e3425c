from django.contrib import admin

from leaderboard.admin import catalogue, claims, hosting, jobs, runs, submissions, task_sets

admin.site.site_header = admin.site.site_title = "Tauboard admin"

__all__ = ["catalogue", "claims", "hosting", "jobs", "runs", "submissions", "task_sets"]
