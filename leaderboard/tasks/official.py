from leaderboard.queues import app
from leaderboard.services.claims import official_job


@app.task(name=official_job.TASK)
def import_official(job_id: int) -> None:
    official_job.advance(job_id)
