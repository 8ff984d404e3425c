"""Any list in the API is also a download: `?format=csv` or `?format=json` gives all of it, on one page."""

import csv
import io
from collections.abc import Iterator, Mapping
from typing import Any

from django.utils.text import slugify
from rest_framework.generics import ListAPIView
from rest_framework.renderers import BaseRenderer, JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response

from harness.wording import inert
from leaderboard.api.pagination import Pages
from leaderboard.models import Run
from leaderboard.queries.boards.breakdowns import names_of
from leaderboard.queries.runs import details

_MOST_ROWS = 50_000


def _cells(value: Any, name: str = "") -> Iterator[tuple[str, object]]:
    if isinstance(value, Mapping | list | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _cells(item, f"{name}.{key}" if name else str(key))
    else:
        yield name, value


def _header(name: str, runs: Mapping[str, str]) -> str:
    run = runs.get(name) or runs.get(name.rpartition(".")[0])
    return f"{name} ({run})" if run else name


class CSVRenderer(BaseRenderer):
    """Nested values get dotted names, such as `pass_k.1`. An unknown value is an empty cell."""

    media_type = "text/csv"
    format = "csv"

    def render(self, data: Any, accepted_media_type: str | None = None, renderer_context: Any = None) -> bytes:
        rows = [dict(_cells(row)) for row in (data.get("results", [data]) if isinstance(data, Mapping) else data or [])]
        names = list(dict.fromkeys(name for row in rows for name in row))
        sheet = io.StringIO()
        # Quoted throughout, so that a spreadsheet that splits on semicolons finds no new cell inside a text.
        writer = csv.writer(sheet, quoting=csv.QUOTE_NONNUMERIC)
        runs = data.get("run_names", {}) if isinstance(data, Mapping) else {}
        writer.writerow(inert(_header(name, runs)) for name in names)
        writer.writerows([inert(row.get(name)) for name in names] for row in rows)
        return sheet.getvalue().encode()


RENDERERS = [JSONRenderer, CSVRenderer]


class WholePages(Pages):
    def get_page_size(self, request: Request) -> int | None:
        is_download = "format" in request.query_params and "page_size" not in request.query_params
        return _MOST_ROWS if is_download else super().get_page_size(request)

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        described = super().get_paginated_response_schema(schema)
        described["properties"]["run_names"] = {
            "type": "object",
            "additionalProperties": {"type": "string"},
            "description": "Where fields stand for runs, each run's name, by the field's dotted name.",
        }
        return described


class TableView(ListAPIView[Any]):
    renderer_classes = RENDERERS
    pagination_class = WholePages
    filter_backends: Any = ()
    #: `rows` may set these: whose table it is, for the file's name, and the runs that its fields stand for.
    about = ""
    runs_by_field: Mapping[str, Run] = {}

    def rows(self) -> Any:
        raise NotImplementedError

    def get_queryset(self) -> Any:
        return [] if getattr(self, "swagger_fake_view", False) else self.rows()

    def get_paginated_response(self, data: Any) -> Response:
        response = super().get_paginated_response(data)
        if runs := self.runs_by_field:
            response.data["run_names"] = dict(zip(runs, names_of(list(runs.values())), strict=True))
        return response

    def finalize_response(self, request: Request, response: Response, *args: Any, **kwargs: Any) -> Response:
        response = super().finalize_response(request, response, *args, **kwargs)
        if response.status_code == 200 and "format" in request.query_params and request.resolver_match:
            name = slugify(f"tauboard {request.resolver_match.view_name.removeprefix('api-')} {self.about}")[:150]
            response["Content-Disposition"] = f'inline; filename="{name}.{response.accepted_renderer.format}"'
        return response


class OfOpenRun(TableView):
    """A table of the run in the address, for those who may see its tasks."""

    def run(self) -> Run:
        run = details.open_run(self.request.user, self.kwargs["pk"])
        self.about = file_name_of(run)
        return run


def file_name_of(run: Run) -> str:
    return f"{run.pk} {run.name}".replace("/", " ")
