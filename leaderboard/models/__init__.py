from leaderboard.models import accounts, claims, jobs
from leaderboard.models.catalogue import LanguageModel, ModelAlias, Organisation
from leaderboard.models.runs import Finding, Run, RunHeader, TaskScore
from leaderboard.models.submissions import Submission, Upload
from leaderboard.models.tasks import StoredTask, TaskSet
from leaderboard.models.trials import Transcript, Trial
from leaderboard.models.work import Heartbeat

__all__ = [
    "Finding",
    "Heartbeat",
    "LanguageModel",
    "ModelAlias",
    "Organisation",
    "Run",
    "RunHeader",
    "StoredTask",
    "Submission",
    "TaskScore",
    "TaskSet",
    "Transcript",
    "Trial",
    "Upload",
    "accounts",
    "claims",
    "jobs",
]
