"""What the player of a hosted run sends and is told. These describe the API; `episodes` builds the answers itself."""

from typing import get_args

from rest_framework import serializers as s

from harness.live.hosted_forms import MAX_CALLS, MAX_MESSAGE_BYTES, MAX_SAID_CHARACTERS, MAX_WAIT_SECONDS
from leaderboard.queries.hosting.episodes import EpisodeState

_STATE = "`waiting` is for the customer's answer, or for the site. Read the episode again until it is another."


class WaitQuery(s.Serializer[None]):
    wait = s.FloatField(
        min_value=0,
        max_value=MAX_WAIT_SECONDS,
        default=MAX_WAIT_SECONDS,
        help_text="The most seconds to wait for the customer. After that the answer is a 202.",
    )


class FunctionSerializer(s.Serializer[None]):
    name = s.CharField()
    arguments = s.CharField(help_text="A JSON object, as text.")


class AgentCallSerializer(s.Serializer[None]):
    id = s.CharField(required=False, help_text="The site makes one up if there is none.")
    function = FunctionSerializer()


class AgentMessageSerializer(s.Serializer[None]):
    __doc__ = (
        f"An assistant message in OpenAI's chat form, of at most {MAX_MESSAGE_BYTES // 1024} KB, {MAX_CALLS} calls and "
        f"{MAX_SAID_CHARACTERS:,} characters of text and calls. One with neither text nor calls fails the episode."
    )

    content = s.CharField(required=False, allow_null=True, help_text="With no calls, it is said to the customer.")
    tool_calls = AgentCallSerializer(many=True, required=False)


class ListedEpisodeSerializer(s.Serializer[None]):
    number = s.IntegerField(help_text="From 1. The site has shuffled the tasks, so it says nothing of its task.")
    state = s.ChoiceField(get_args(EpisodeState), help_text=_STATE)


class StepSerializer(ListedEpisodeSerializer):
    next_step = s.IntegerField(help_text="How many steps have been taken, which is the number of the next.")
    due = s.DateTimeField(allow_null=True, help_text="When the episode fails, if no step has been taken by then.")
    notice = s.CharField(allow_null=True, help_text="Why it was forfeited, if it was.")
    messages = s.ListField(child=s.DictField(), help_text="The step's own message, and then those that answer it.")


class EpisodeSerializer(StepSerializer):
    messages = s.ListField(child=s.DictField(), help_text="What the standard agent would be sent, in OpenAI's form.")
    tools = s.ListField(child=s.DictField(), help_text="As OpenAI function schemas.")
    tool_choice = s.CharField(allow_null=True)
    seed = s.IntegerField(allow_null=True)
    mcp = s.URLField(help_text="Where to play this episode over MCP's streamable HTTP, with the same token.")


class HostedEpisodesSerializer(s.Serializer[None]):
    state = s.ChoiceField(
        ["open", "held", "grading", "done", "cancelled"],
        help_text="`held` is paused by staff, or stopped until they raise its budget or mend its simulator.",
    )
    board = s.CharField()
    expires = s.DateTimeField(help_text="It moves on by any time for which the site or its simulator is away.")
    step_seconds = s.FloatField()
    episodes = ListedEpisodeSerializer(many=True)
