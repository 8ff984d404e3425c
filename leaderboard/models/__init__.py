from leaderboard.models import accounts
from leaderboard.models.catalogue import LanguageModel, ModelAlias, Organisation
from leaderboard.models.claims import Attachment, Claim
from leaderboard.models.hosting import HostedRun
from leaderboard.models.jobs import Endpoint, Job, Play, SavedReply
from leaderboard.models.model_reviews import TrialReview
from leaderboard.models.official import OfficialImport, OfficialRun
from leaderboard.models.personas import Persona
from leaderboard.models.reruns import Rerun, RerunOutcome
from leaderboard.models.runs import Run, RunHeader, StoredFinding, TaskScore
from leaderboard.models.submissions import Decision, Submission, Upload
from leaderboard.models.tasks import StoredTask, TaskSet
from leaderboard.models.trials import Trace, Transcript, Trial
from leaderboard.models.work import Heartbeat

__all__ = [
    "Attachment",
    "Claim",
    "Decision",
    "Endpoint",
    "Heartbeat",
    "HostedRun",
    "Job",
    "LanguageModel",
    "ModelAlias",
    "OfficialImport",
    "OfficialRun",
    "Organisation",
    "Persona",
    "Play",
    "Rerun",
    "RerunOutcome",
    "Run",
    "RunHeader",
    "SavedReply",
    "StoredFinding",
    "StoredTask",
    "Submission",
    "TaskScore",
    "TaskSet",
    "Trace",
    "Transcript",
    "Trial",
    "TrialReview",
    "Upload",
    "accounts",
]
