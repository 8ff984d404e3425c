"""An async agent on Pydantic AI, which keeps its own history and runs its own tool loop. From this folder:

    pip install "pydantic-ai-slim[openai]"
    tauboard run_benchmark --domain airline --agent pydantic_ai_agent:agent

OPENAI_BASE_URL and AGENT_MODEL point it at any OpenAI-compatible server.
"""

import os
from functools import partial

from pydantic_ai import Agent, Tool
from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.usage import UsageLimits

import tauboard

model = OpenAIChatModel(os.environ.get("AGENT_MODEL", "gpt-4.1"))


def as_tool(episode: tauboard.Episode, schema: dict) -> Tool:
    name, description, parameters = (schema["function"][key] for key in ("name", "description", "parameters"))
    # In order, since the order of writes can change the end state.
    return Tool.from_schema(partial(episode.call, name), name, description, parameters, sequential=True)


async def agent(episode: tauboard.Episode) -> None:
    if episode.done:
        return
    system, greeting, heard = episode.messages
    assistant = Agent(model, instructions=system["content"], tools=[as_tool(episode, each) for each in episode.tools])
    history = [ModelResponse([TextPart(greeting["content"])])]
    # The episode keeps the limit on steps. Past it, a tool raises EpisodeOverError, which ends the trial normally.
    unlimited = UsageLimits(request_limit=None)
    while not episode.done:
        result = await assistant.run(heard["content"], message_history=history, usage_limits=unlimited)
        history = result.all_messages()
        for answer in await episode.astep(result.output):
            heard = answer
