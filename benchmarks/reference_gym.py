"""Run by the reference's Python: plays the scripts on stdin in `AgentGymEnv`, and prints the CPU seconds taken."""

import json
import sys
import time

from loguru import logger
from tau2.data_model.message import AssistantMessage, ToolCall
from tau2.evaluator import evaluator_nl_assertions
from tau2.gym.gym_agent import AgentGymEnv
from tau2.user import user_simulator
from tau2.utils import llm_utils


def calls_in(reply):
    functions = ((call["id"], call["function"]) for call in reply.get("tool_calls", []))
    return [ToolCall(id=key, name=each["name"], arguments=json.loads(each["arguments"])) for key, each in functions]


def play(domain, script):
    said = iter(script["user"])

    def scripted_model(**_):
        reply = next(said)
        return AssistantMessage(role="assistant", content=reply.get("content"), tool_calls=calls_in(reply) or None)

    user_simulator.generate = scripted_model
    environment = AgentGymEnv(domain, script["task_id"])
    environment.reset()
    for reply in script["assistant"]:
        _, _, is_over, _, _ = environment.step(reply.get("content") or calls_in(reply)[0].model_dump_json())
    assert is_over, f"task {script['task_id']} did not end"


def no_provider(**_):
    sys.exit("The reference asked a model that is not scripted.")


logger.remove()
llm_utils.completion = no_provider
# Some editions have a judge. It answers at once, so that no provider is called.
evaluator_nl_assertions.generate = lambda **_: AssistantMessage(role="assistant", content='{"results": []}')
scripts = json.load(sys.stdin)
play(sys.argv[1], scripts[0])
started = time.process_time()
for each in scripts:
    play(sys.argv[1], each)
print(time.process_time() - started)
