"""A hosted episode as an MCP server: the domain's tools, and one to speak to the customer.

Each request gets a server of its own that keeps nothing, so any web process can answer it, also after a restart.
"""

import json
import logging
from contextlib import suppress
from typing import Any

import mcp.types as mcp
import msgspec
from asgiref.sync import sync_to_async
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from harness.live.calls import Chat, RawCall, Reply
from harness.live.hosted_forms import MAX_WAIT_SECONDS, UnfitMessageError, fit_to_take
from leaderboard.queries.hosting.episodes import HostedEpisode
from leaderboard.services.hosting import stepping, turn_taking, waiting

log = logging.getLogger(__name__)
SPEAK = "speak_to_customer"
_SPEAKING = mcp.Tool(
    name=SPEAK,
    description="Say something to the customer, and get their answer. They see nothing else that you write. "
    "With no message, it says nothing, and gives the customer's latest words.",
    input_schema={"type": "object", "properties": {"message": {"type": "string", "description": "What to say."}}},
)
_BRIEF = mcp.Prompt(name="episode", description="The agent's instructions, and the dialogue so far.")
_HANDSHAKES = ("initialize", "server/discover")
_OVER = "The episode is over."
_NOT_YET = f"The customer has yet to answer. Call {SPEAK} with no message, to go on waiting."


def manager_for(episode: HostedEpisode, body: bytes) -> StreamableHTTPSessionManager:
    """What answers one request, whose `body` this is."""
    is_handshake = _method_of(body) in _HANDSHAKES

    async def list_tools(*_: Any) -> mcp.ListToolsResult:
        return mcp.ListToolsResult(tools=await sync_to_async(_tools)(episode))

    async def call_tool(context: Any, call: mcp.CallToolRequestParams) -> mcp.CallToolResult:
        return await sync_to_async(_call)(episode, call, context.request_id)

    async def list_prompts(*_: Any) -> mcp.ListPromptsResult:
        return mcp.ListPromptsResult(prompts=[_BRIEF])

    async def get_prompt(*_: Any) -> mcp.GetPromptResult:
        text = _brief(await sync_to_async(_heard)(episode))
        return mcp.GetPromptResult(messages=[mcp.PromptMessage(role="user", content=mcp.TextContent(text=text))])

    server: Server[Any] = Server(
        "tauboard",
        instructions=_brief(turn_taking.connect(episode)) if is_handshake else None,
        # No tool mirrors an argument in a header, so there is nothing to look up.
        get_tool_input_schema=lambda _: None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_prompts=list_prompts,
        on_get_prompt=get_prompt,
    )
    return StreamableHTTPSessionManager(server, json_response=True, stateless=True)


def _method_of(body: bytes) -> object:
    with suppress(msgspec.MsgspecError, RecursionError):
        return msgspec.json.decode(body, type=dict[str, Any]).get("method")
    return None


def _heard(episode: HostedEpisode) -> HostedEpisode:
    return waiting.answered(stepping.start(episode), MAX_WAIT_SECONDS)


def _brief(episode: HostedEpisode) -> str:
    system, *dialogue = episode.messages or [{"content": ""}]
    parts = [system["content"]]
    if episode.trial.has_user:
        parts.append(f"Speak to the customer only with the tool {SPEAK}, until it says that the episode is over.")
    if dialogue:
        parts.append("\n".join(["The dialogue so far:", *map(_line, dialogue)]))
    return "\n\n".join([*parts, *_remarks(episode)])


def _line(message: Chat) -> str:
    who = {"assistant": "You", "user": "Customer"}.get(message["role"], "Result")
    calls = (f"{call['function']['name']}({call['function']['arguments']})" for call in message.get("tool_calls", ()))
    return " ".join([f"{who}:", *filter(None, [message["content"]]), *calls])


def _remarks(episode: HostedEpisode) -> list[str]:
    if episode.state == "done":
        return [f"{_OVER} {episode.trial.why_forfeited or ''}".strip()]
    return [_NOT_YET] if episode.state == "waiting" else []


def _tools(episode: HostedEpisode) -> list[mcp.Tool]:
    """A task may have tools of its own, so these too are shown only once the episode counts."""
    episode = stepping.start(episode)
    own = [
        mcp.Tool(name=each["name"], description=each.get("description"), input_schema=each["parameters"])
        for each in (schema["function"] for schema in episode.tools)
    ]
    return [*own, _SPEAKING] if episode.trial.has_user else own


def _call(episode: HostedEpisode, call: mcp.CallToolRequestParams, request_id: object) -> mcp.CallToolResult:
    arguments = call.arguments or {}
    try:
        if call.name != SPEAK or not episode.trial.has_user:
            reply = Reply(calls=[RawCall("", call.name, json.dumps(arguments))])
        elif not isinstance(words := arguments.get("message") or "", str) or arguments.keys() - {"message"}:
            raise UnfitMessageError(f"{SPEAK} takes one argument, `message`, which is text. Nothing was said.")
        elif words.strip():
            reply = Reply(content=words)
        else:
            episode = _heard(episode)
            latest = [each for each in episode.messages if each["role"] == "user" and episode.state != "waiting"]
            return _result(episode, latest[-1:])
        episode, step = turn_taking.take_next_step(episode, fit_to_take(reply), request_id)
    except (UnfitMessageError, stepping.OutOfTurnError) as error:
        return _refusal(episode.again(), str(error))
    except Exception:
        # The SDK would pass the exception's own words on, and those may name the task.
        log.exception("An MCP call failed.")
        return _refusal(episode, "The site could not take this call. Send it again.")
    return _result(episode, episode.trial.added_by(step)[1:])


def _result(episode: HostedEpisode, answers: list[Chat]) -> mcp.CallToolResult:
    texts = [*(answer["content"] or "" for answer in answers), *_remarks(episode)]
    return mcp.CallToolResult(content=[mcp.TextContent(text=text) for text in texts], _meta=_meta(episode))


def _refusal(episode: HostedEpisode, why: str) -> mcp.CallToolResult:
    return mcp.CallToolResult(content=[mcp.TextContent(text=why)], is_error=True, _meta=_meta(episode))


def _meta(episode: HostedEpisode) -> dict[str, Any]:
    return {"tauboard/state": episode.state}
