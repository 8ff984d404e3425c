from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("leaderboard", "0002_identify_runs_by_content")]

    operations = [migrations.RenameField(model_name="job", old_name="cast", new_name="stored_specs")]
