"""Playing a hosted run over plain HTTP. Each request can be sent again, and does nothing more the second time."""

from typing import Any

import msgspec
from django.http import HttpResponse
from django.urls import path, reverse
from django.utils.cache import add_never_cache_headers
from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework.parsers import JSONParser
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.views import APIView

from harness.live.hosted_forms import MAX_WAIT_SECONDS, check_size, read_message
from leaderboard.api import episode_serializers as described
from leaderboard.queries.hosting.episodes import HostedEpisode, episode_of, played_by
from leaderboard.queries.hosting.standing import episode_states, run_state
from leaderboard.services.hosting import stepping, waiting

_TAGS = ["hosted runs"]


def _may_wait(serializer: type) -> dict[str, Any]:
    later = OpenApiResponse(serializer, "The customer has yet to answer. Send the same request again.")
    return {"tags": _TAGS, "parameters": [described.WaitQuery], "responses": {200: serializer, 202: later}}


class PlayersView(APIView):
    permission_classes = (IsAuthenticated,)
    # For the schema, which would otherwise offer forms.
    parser_classes = (JSONParser,)

    def episode(self) -> HostedEpisode:
        return episode_of(played_by(self.request.user, self.kwargs["pk"]), self.kwargs["number"])

    def body(self) -> bytes:
        length = self.request.headers.get("Content-Length", "")
        check_size(int(length) if length.isdecimal() else 0)
        return bytes(self.request.body)


class Episodes(PlayersView):
    @extend_schema(tags=_TAGS, responses=described.HostedEpisodesSerializer, operation_id="hosted_run")
    def get(self, request: Request, pk: int) -> HttpResponse:
        """A hosted run's episodes, for its player. No score is given until the run is over."""
        hosted = played_by(request.user, pk)
        states = episode_states(hosted)
        listed = [{"number": number, "state": state} for number, state in enumerate(states, 1)]
        limits = {"expires": hosted.expires, "step_seconds": hosted.step_seconds}
        return _json({"state": run_state(hosted, states), "board": hosted.board, **limits, "episodes": listed})

    @extend_schema(tags=_TAGS, responses={200: described.HostedEpisodesSerializer}, operation_id="give_up_hosted_run")
    def delete(self, request: Request, pk: int) -> HttpResponse:
        """Gives up every episode that is not over, started or not. Each fails, and the run is graded."""
        stepping.give_up_run(played_by(request.user, pk))
        return self.get(request, pk)


class OneEpisode(PlayersView):
    @extend_schema(**_may_wait(described.EpisodeSerializer), operation_id="read_episode")
    def get(self, request: Request, **_: int) -> HttpResponse:
        """An episode as it stands. One that has not been started shows nothing."""
        seconds = _seconds_to_wait(request)
        return self._whole(waiting.answered(self.episode(), seconds))

    @extend_schema(**_may_wait(described.EpisodeSerializer), request=None, operation_id="start_episode")
    def put(self, request: Request, **_: int) -> HttpResponse:
        """Starts an episode, unless it has been, and gives it as it stands. From now on it counts."""
        seconds = _seconds_to_wait(request)
        return self._whole(waiting.answered(stepping.start(self.episode()), seconds))

    @extend_schema(tags=_TAGS, responses={200: described.EpisodeSerializer}, operation_id="give_up_episode")
    def delete(self, request: Request, **_: int) -> HttpResponse:
        """Gives an episode up, unless it is over. It fails."""
        return self._whole(stepping.give_up(self.episode()))

    def _whole(self, episode: HostedEpisode) -> HttpResponse:
        view = episode.trial.view()
        shown: dict[str, Any] = {"messages": episode.messages, "tools": episode.tools, "tool_choice": view.tool_choice}
        shown["seed"] = view.seed if episode.is_shown else None
        mcp = self.request.build_absolute_uri(reverse("api-episode-mcp", kwargs=self.kwargs))
        return _of_episode(episode, shown | {"mcp": mcp})


class EpisodeStep(PlayersView):
    @extend_schema(
        **_may_wait(described.StepSerializer), request=described.AgentMessageSerializer, operation_id="take_step"
    )
    def put(self, request: Request, step: int, **_: int) -> HttpResponse:
        """Takes a step, counted from 0, and gives its answers: tool results, or the customer's next words.

        The same message again gets the same answers. Another message for a step that has been taken gets a 409.
        """
        seconds, episode = _seconds_to_wait(request), self.episode()
        episode = stepping.take_step(episode, step, read_message(self.body()))
        is_latest = step + 1 == len(episode.trial.steps)
        episode = waiting.answered(episode, seconds if is_latest else 0)
        return _of_episode(episode, {"messages": episode.trial.added_by(step)}, may_wait=is_latest)


def _seconds_to_wait(request: Request) -> float:
    if "wait" not in request.query_params:
        return MAX_WAIT_SECONDS
    query = described.WaitQuery(data=request.query_params)
    query.is_valid(raise_exception=True)
    return float(query.validated_data["wait"])


def _of_episode(episode: HostedEpisode, more: dict[str, Any], *, may_wait: bool = True) -> HttpResponse:
    state, trial = episode.state, episode.trial
    told = {"number": episode.number, "state": state, "next_step": len(trial.steps), "due": episode.due}
    status = 202 if may_wait and state == "waiting" else 200
    return _json(told | {"notice": trial.why_forfeited} | more, status)


def _json(value: object, status: int = 200) -> HttpResponse:
    response = HttpResponse(msgspec.json.encode(value), "application/json", status)
    add_never_cache_headers(response)
    return response


urlpatterns = [
    path("runs/<int:pk>/episodes/", Episodes.as_view(), name="api-episodes"),
    path("runs/<int:pk>/episodes/<int:number>/", OneEpisode.as_view(), name="api-episode"),
    path("runs/<int:pk>/episodes/<int:number>/steps/<int:step>/", EpisodeStep.as_view(), name="api-episode-step"),
]
