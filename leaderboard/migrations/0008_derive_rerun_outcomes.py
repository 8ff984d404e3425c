"""Verdicts move from reruns to their outcomes, which `services.jobs.marks.upgrade` derives at the next start."""

import django.db.models.deletion
from django.apps.registry import Apps
from django.conf import settings
from django.db import migrations, models

import leaderboard.models.revisions


def find_endpoints(apps: Apps, schema_editor: object) -> None:
    """Ties each job from the admin to the endpoints that it was started with, where only one fits."""
    endpoints = apps.get_model("leaderboard", "Endpoint").objects
    for job in apps.get_model("leaderboard", "Job").objects.exclude(confirmation=None):
        for role, spec in job.stored_specs.items():
            named = list(endpoints.filter(litellm_name=spec["name"]))
            fitting = [each for each in named if each.base_url == spec.get("base_url", "")] or named
            if len(fitting) == 1:
                job.endpoints[role] = fitting[0].pk
        job.save(update_fields=["endpoints"])


class Migration(migrations.Migration):
    dependencies = [
        ("leaderboard", "0007_receipts_and_vouching"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="RerunOutcome",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("revision", models.IntegerField(default=leaderboard.models.revisions.new_revision, editable=False)),
                ("is_inherited", models.BooleanField(default=False)),
                ("differences", models.JSONField(default=list)),
                ("obstacle", models.TextField(blank=True)),
                ("is_whole", models.BooleanField(default=False)),
                (
                    "verdict",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("reproduced", "reproduced"),
                            ("not_reproduced", "not reproduced"),
                            ("inconclusive", "inconclusive"),
                        ],
                        max_length=20,
                    ),
                ),
                ("pooled", models.PositiveIntegerField(default=1)),
                ("is_superseded", models.BooleanField(default=False)),
                ("original_score", models.FloatField(null=True)),
                ("score", models.FloatField(null=True)),
                ("gap_low", models.FloatField(null=True)),
                ("gap_high", models.FloatField(null=True)),
                ("confidence", models.FloatField(null=True)),
                ("more_trials", models.PositiveIntegerField(null=True)),
                ("more_chance", models.FloatField(null=True)),
            ],
            options={
                "ordering": ["-rerun_id"],
            },
        ),
        migrations.RemoveConstraint(
            model_name="rerun",
            name="rerun_of_a_run_or_a_claim",
        ),
        migrations.RemoveField(
            model_name="rerun",
            name="differences",
        ),
        migrations.RemoveField(
            model_name="rerun",
            name="gap",
        ),
        migrations.RemoveField(
            model_name="rerun",
            name="gap_high",
        ),
        migrations.RemoveField(
            model_name="rerun",
            name="gap_low",
        ),
        migrations.RemoveField(
            model_name="rerun",
            name="is_whole",
        ),
        migrations.RemoveField(
            model_name="rerun",
            name="original_score",
        ),
        migrations.RemoveField(
            model_name="rerun",
            name="score",
        ),
        migrations.RemoveField(
            model_name="rerun",
            name="verdict",
        ),
        migrations.RemoveField(
            model_name="run",
            name="reproduced",
        ),
        migrations.AddField(
            model_name="job",
            name="endpoints",
            field=models.JSONField(default=dict, editable=False),
        ),
        migrations.AddField(
            model_name="rerun",
            name="declaration",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="rerun",
            name="declared",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="rerun",
            name="owner",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="rerun",
            name="tested",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="rerun",
            name="traces",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="run",
            name="rerun_verdict",
            field=models.CharField(
                blank=True,
                choices=[
                    ("reproduced", "reproduced"),
                    ("not_reproduced", "not reproduced"),
                    ("inconclusive", "inconclusive"),
                ],
                editable=False,
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="rerun",
            name="claim",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="reruns",
                to="leaderboard.claim",
            ),
        ),
        migrations.AlterField(
            model_name="rerun",
            name="original",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="reruns",
                to="leaderboard.run",
            ),
        ),
        migrations.AddField(
            model_name="rerunoutcome",
            name="claim",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="outcomes", to="leaderboard.claim"
            ),
        ),
        migrations.AddField(
            model_name="rerunoutcome",
            name="rerun",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="outcomes", to="leaderboard.rerun"
            ),
        ),
        migrations.AddField(
            model_name="rerunoutcome",
            name="run",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="outcomes", to="leaderboard.run"
            ),
        ),
        migrations.AddConstraint(
            model_name="rerunoutcome",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("claim__isnull", False), ("run__isnull", True)),
                    models.Q(("claim__isnull", True), ("run__isnull", False)),
                    _connector="OR",
                ),
                name="outcome_for_a_run_or_a_claim",
            ),
        ),
        migrations.RunPython(find_endpoints, migrations.RunPython.noop),
    ]
