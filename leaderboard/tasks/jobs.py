from django.db import connection

from leaderboard.queues import app
from leaderboard.services.jobs import concluding, control, playing


@app.task(name=control.PLAY_TASK)
def play_trial(play_id: int) -> None:
    playing.play_trial(play_id)


@app.task(name=control.CONCLUDE_TASK)
def conclude_job(job_id: int) -> None:
    try:
        concluding.conclude(job_id)
    finally:
        # Or, in time, each of the worker's many threads would keep one open.
        connection.close()
