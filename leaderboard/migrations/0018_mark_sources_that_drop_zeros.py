from typing import Any

from django.db import migrations, models


def mark_numbers(apps: Any, _: Any) -> None:
    """Until now a submission's figures were read as numbers, and so were all imported ones but the paper's."""
    claims = apps.get_model("leaderboard", "Claim").objects
    claims.exclude(submission=None, identity=None).exclude(source="τ²-bench paper").update(drops_zeros=True)
    apps.get_model("leaderboard", "Submission").objects.filter(claims__isnull=False).update(drops_zeros=True)


class Migration(migrations.Migration):
    dependencies = [
        ("leaderboard", "0017_official_transcripts"),
    ]

    operations = [
        migrations.AddField(
            model_name="claim",
            name="drops_zeros",
            field=models.BooleanField(default=False, help_text="The source holds numbers, so its 98 is shown as 98.0."),
        ),
        migrations.AddField(
            model_name="submission",
            name="drops_zeros",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.RunPython(mark_numbers, migrations.RunPython.noop),
    ]
