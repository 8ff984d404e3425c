"""A run's identity was a hash of compressed bytes. It becomes a hash of the run's content."""

from django.apps.registry import Apps
from django.db import migrations

from harness.results.formats.stored import Header, unpack
from harness.results.identity import RunDigest
from harness.results.trajectory import Trajectory


def identify(apps: Apps, schema_editor: object) -> None:
    runs = apps.get_model("leaderboard", "Run").objects
    headers = apps.get_model("leaderboard", "RunHeader").objects
    transcripts = apps.get_model("leaderboard", "Transcript").objects.order_by("trial__position")
    for pk, old in runs.exclude(identity=None).order_by("pk").values_list("pk", "identity"):
        header = unpack(headers.get(run=pk).packed, Header)
        digest = RunDigest(header.settings, header.tasks)
        for packed in transcripts.filter(trial__run=pk).values_list("packed", flat=True):
            digest.add(unpack(packed, Trajectory))
        identity = f"{str(old).partition(':')[0]}:{digest.hexdigest()}"
        # Where one file had already become two runs, both stay, and the file finds the first.
        if not runs.filter(identity=identity).exists():
            runs.filter(pk=pk).update(identity=identity)


class Migration(migrations.Migration):
    dependencies = [("leaderboard", "0001_initial")]
    operations = [migrations.RunPython(identify, migrations.RunPython.noop)]
