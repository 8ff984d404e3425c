"""Plays back the trials of a 2024 results file, as the models `agent` and `user` of a `Provider`."""

import gzip
import json


def read(path):
    return json.loads(gzip.decompress(path.read_bytes()))


def replies(trial):
    """What each side's model said in a recorded trial."""
    found = {"agent": [], "user": []}
    for message in trial["traj"]:
        if message["role"] == "assistant":
            found["agent"].append(
                {key: message[key] for key in ("content", "tool_calls") if message.get(key) is not None}
            )
        elif message["role"] == "user" and not message["content"].startswith("API output: "):
            found["user"].append({"content": message["content"]})
    return found


class Tape2024:
    """Knows a trial by the task in the user's prompt, and by a tag that it adds to the user's first words."""

    def __init__(self, trials):
        self.trials = {trial["task_id"]: trial for trial in trials if trial["traj"]}

    def __call__(self, request):
        side, messages = request["model"], request["messages"]
        position = sum(message["role"] == "assistant" for message in messages)
        if side == "agent":
            return replies(self.trials[int(messages[1]["content"].rpartition("#")[2])])[side][position]
        instruction = messages[0]["content"].partition("Instruction: ")[2].rpartition("\n\nRules:")[0]
        key = next(key for key, each in self.trials.items() if each["info"]["task"]["instruction"] == instruction)
        reply = replies(self.trials[key])[side][position]
        return reply if position else {"content": f"{reply['content']} #{key}"}
