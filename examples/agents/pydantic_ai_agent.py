"""An async agent on Pydantic AI, which keeps its own history and runs its own tool loop. From this folder:

    pip install "pydantic-ai-slim[openai]"
    tauboard run_benchmark --domain airline --agent pydantic_ai_agent:agent

OPENAI_BASE_URL and AGENT_MODEL point it at any OpenAI-compatible server.
"""

import os
from functools import partial

from pydantic_ai import Agent, Tool
from pydantic_ai.messages import ModelRequest, ModelResponse, TextPart, ToolCallPart, ToolReturnPart, UserPromptPart
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.usage import UsageLimits

import tauboard

model = OpenAIChatModel(os.environ.get("AGENT_MODEL", "gpt-4.1"))


def as_tool(episode: tauboard.Episode, schema: dict) -> Tool:
    name, description, parameters = (schema["function"][key] for key in ("name", "description", "parameters"))
    # In order, since the order of writes can change the end state.
    return Tool.from_schema(partial(episode.call, name), name, description, parameters, sequential=True)


def as_message(message: dict) -> ModelRequest | ModelResponse:
    if message["role"] == "user":
        return ModelRequest([UserPromptPart(message["content"])])
    if message["role"] == "tool":
        return ModelRequest([ToolReturnPart("", message["content"], message["tool_call_id"])])
    calls = ((call["function"], call["id"]) for call in message.get("tool_calls") or [])
    parts = [ToolCallPart(function["name"], function["arguments"], call_id) for function, call_id in calls]
    return ModelResponse(parts or [TextPart(message["content"])])


async def agent(episode: tauboard.Episode) -> None:
    # After a crash, a hosted episode is handed over in the middle of its dialogue.
    system, *so_far = episode.messages
    assistant = Agent(model, instructions=system["content"], tools=[as_tool(episode, each) for each in episode.tools])
    history = [as_message(message) for message in so_far]
    # The episode keeps the limit on steps. Past it, a tool raises EpisodeOverError, which ends the trial normally.
    unlimited = UsageLimits(request_limit=None)
    while not episode.done:
        result = await assistant.run(message_history=history, usage_limits=unlimited)
        history = [*result.all_messages(), *map(as_message, await episode.astep(result.output))]
