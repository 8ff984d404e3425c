from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("leaderboard", "0022_official_imports_and_rerun_conduct")]

    operations = [migrations.RenameModel("Finding", "StoredFinding")]
