"""An episode's MCP address. Django finds the account and the episode, and the official SDK speaks the protocol."""

from collections.abc import MutableMapping
from typing import Any

from asgiref.sync import async_to_sync
from django.http import HttpResponse
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request

from leaderboard.api.authentication import TokenAuthentication
from leaderboard.api.episodes import PlayersView

_Event = MutableMapping[str, Any]


class EpisodeMcp(PlayersView):
    authentication_classes = (TokenAuthentication,)
    http_method_names = ("post",)

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """What a client accepts is for the SDK to judge."""
        return super().perform_content_negotiation(request, force=True)

    @extend_schema(
        tags=["hosted runs"], request=OpenApiTypes.OBJECT, responses=OpenApiTypes.OBJECT, operation_id="play_over_mcp"
    )
    def post(self, request: Request, **_: int) -> HttpResponse:
        """The episode as an MCP server, over streamable HTTP. To connect is to start the episode."""
        # The SDK takes a second to load, which a site that hosts nothing need never pay.
        from leaderboard.api.mcp_server import manager_for

        body = self.body()
        manager = manager_for(self.episode(), body)
        headers = [(name.lower().encode(), value.encode("latin-1")) for name, value in request.headers.items()]
        scope = {"type": "http", "method": "POST", "path": request.path, "query_string": b"", "headers": headers}
        response = HttpResponse(content_type="application/json")

        async def receive() -> _Event:
            return {"type": "http.request", "body": body}

        async def send(event: _Event) -> None:
            response.status_code = event.get("status", response.status_code)
            for name, value in event.get("headers", ()):
                response[name.decode()] = value.decode()
            response.write(event.get("body", b""))

        async def exchange() -> None:
            async with manager.run():
                await manager.handle_request(scope, receive, send)

        async_to_sync(exchange)()
        return response


urlpatterns = [
    path("runs/<int:pk>/episodes/<int:number>/mcp/", EpisodeMcp.as_view(), name="api-episode-mcp"),
    # MCP's own form of an address has no final slash, and a redirect would turn the POST into a GET.
    path("runs/<int:pk>/episodes/<int:number>/mcp", EpisodeMcp.as_view(schema=None), name="api-episode-mcp-bare"),
]
