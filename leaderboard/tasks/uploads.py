from leaderboard.queues import app
from leaderboard.services.submissions import uploads


@app.task(name=uploads.TASK)
def verify_upload(upload_id: int) -> None:
    uploads.verify(upload_id)
