from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("leaderboard", "0010_list_files_passed_over"),
    ]

    operations = [
        migrations.AddField(
            model_name="rerun",
            name="backed",
            field=models.ManyToManyField(blank=True, related_name="+", to="leaderboard.claim"),
        ),
    ]
