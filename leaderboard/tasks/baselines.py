from leaderboard.queues import app
from leaderboard.services.boards import baselines


@app.task(name=baselines.TASK)
def load_baselines() -> None:
    baselines.load()
