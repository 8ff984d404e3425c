"""Grades a banking file with the reference's evaluator. It runs under the Python in `TAUBOARD_TAU2`.

`tau2 evaluate-trajs` would build the default retrieval, which needs a key and a sandbox, so this names the file's own.
"""

import sys
from pathlib import Path

from loguru import logger
from tau2.data_model.simulation import Results
from tau2.evaluator.evaluator import EvaluationType, evaluate_simulation
from tau2.runner.build import _derive_read_log_allowlist

logger.remove()
results = Results.load(Path(sys.argv[1]))
tasks = {task.id: task for task in results.tasks}
for simulation in results.simulations:
    task = tasks[simulation.task_id]
    world = {"retrieval_variant": results.info.retrieval_config, "read_log_allowlist": _derive_read_log_allowlist(task)}
    graded = evaluate_simulation(
        simulation, task, EvaluationType.ALL, solo_mode=False, domain="banking_knowledge", env_kwargs=world
    )
    assert graded.reward == simulation.reward_info.reward
