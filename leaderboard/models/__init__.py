from leaderboard.models import accounts, jobs
from leaderboard.models.catalogue import LanguageModel, ModelAlias, Organisation
from leaderboard.models.claims import Attachment, Claim
from leaderboard.models.runs import Finding, Run, RunHeader, TaskScore
from leaderboard.models.submissions import Decision, Submission, Upload
from leaderboard.models.tasks import StoredTask, TaskSet
from leaderboard.models.trials import Transcript, Trial
from leaderboard.models.work import Heartbeat

__all__ = [
    "Attachment",
    "Claim",
    "Decision",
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
    "jobs",
]
