"""An agent on the plain OpenAI SDK. From this folder:

    tauboard run_benchmark --domain airline --agent openai_agent:agent

OPENAI_BASE_URL and AGENT_MODEL point it at any OpenAI-compatible server.
"""

import os

from openai import OpenAI

import tauboard

MODEL = os.environ.get("AGENT_MODEL", "gpt-4.1")
client = OpenAI()


def agent(episode: tauboard.Episode) -> None:
    while not episode.done:
        completion = client.chat.completions.create(
            model=MODEL, messages=episode.messages, tools=episode.tools, tool_choice=episode.tool_choice, temperature=0
        )
        episode.step(completion.choices[0].message)


if __name__ == "__main__":
    print(tauboard.run("airline", agent=agent, agent_llm=MODEL, user="gpt-4.1", save_to="run.json"))
