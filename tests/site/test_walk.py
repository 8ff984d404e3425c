"""Every route, as each kind of visitor. A new route fails here until it has its line in `ROUTES`."""

import gzip
from copy import deepcopy
from http.cookies import SimpleCookie
from typing import NamedTuple

from django.contrib import admin
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from tests.site import world
from tests.site.world import NEEDLE, PRIVATE, PUBLIC, SEALED

VISITORS = ("anonymous", "other", "owner", "staff")
#: Statuses, in the order of the visitors.
ALL, SIGNED_IN, OWNER, STAFF = (200,) * 4, (302, 200, 200, 200), (404, 404, 200, 200), (404, 404, 404, 200)
NO_PLAYER = (401, 404, 404, 404)


class Route(NamedTuple):
    """Its arguments (kinds of id, or plain words), the statuses in each scene, and its query or what is posted."""

    ids: str
    statuses: dict[str, tuple[int, ...]]
    query: str = ""
    post: dict | None = None


def page(statuses=ALL, ids="", query="", post=None):
    return Route(ids, {"public": statuses}, query, post)


def listing(query="run={run}&domain=airline&nonstandard=true"):
    """It may refuse a hidden id or pass over it, so with a query it is only searched for leaks."""
    return Route("", {"public": ALL, "private": (), "sealed": ()}, query)


def scores(ids="run", query=""):
    return Route(ids, {"public": ALL, "private": OWNER, "sealed": ALL}, query)


def contents(ids="run", query=""):
    return Route(ids, {"public": ALL, "private": OWNER, "sealed": STAFF}, query)


def owned(ids, public=ALL, private=OWNER, post=None):
    return Route(ids, {"public": public, "private": private}, post=post)


PAIR, PAIR_OF_TRIALS = "a={run}&b={run}", "trial other_trial"
ROUTES = {
    **dict.fromkeys(["home", "reliability", "breakdown", "modes", "cost", "tasks", "overview"], listing()),
    **dict.fromkeys(["runs", "claims"], listing("")),
    **dict.fromkeys(["method", "plotly", "submit", "login", "sign-up"], page()),
    "run": scores(),
    "run-task": Route(
        "run task", {"public": (302,) * 4, "private": (404, 404, 302, 302), "sealed": (404, 404, 404, 302)}
    ),
    **dict.fromkeys(["run-badge", "run-progress"], scores()),
    "steer-job": page((403, 403, 403, 302), "job pause", post={}),
    "run-download": contents(),
    "task": contents("task"),
    "model": page(ids="model"),
    "compare": scores("", PAIR),
    **dict.fromkeys(["trial", "trial-report"], contents("trial")),
    "side-by-side": contents(PAIR_OF_TRIALS),
    "search": listing(f"q={NEEDLE}&run={{run}}&task={{task}}"),
    "submit-fill": page(SIGNED_IN, post={}),
    "submission": owned("submission"),
    "submission-edit": owned("submission", (403, 403, 302, 403), (404, 404, 200, 403)),
    "submission-act": owned("submission", (403, 403, 302, 302), (404, 404, 302, 302), {"action": "withdraw"}),
    **dict.fromkeys(["review", "official-import"], page((302, 403, 403, 200))),
    "attachment-vouch": page((302, 403, 403, 404), "0", post={}),
    "claim": owned("claim"),
    "claim-badge": owned("claim"),
    "claim-propose": page(SIGNED_IN),
    "claim-decide": owned("claim", (302, 403, 403, 403), (302, 404, 403, 302), {"state": "rejected"}),
    "claim-retract": owned("claim", (302, 403, 403, 403), (302, 404, 302, 403), {}),
    "claim-attach": owned("claim", (302, 400, 400, 400), (302, 404, 400, 400), {}),
    "claim-detach": owned("claim run", (302, 403, 403, 403), (302, 404, 403, 403), {}),
    **dict.fromkeys(["account", "email-change", "password_change", "password_change_done"], page(SIGNED_IN)),
    **dict.fromkeys(["password_reset", "password_reset_done", "password_reset_complete"], page()),
    "password_reset_confirm": page(ids="nonsense nonsense"),
    "logout": page((302,) * 4, post={}),
    "token-revoke": Route("token", {"private": (302, 404, 302, 404)}, post={}),
    "health": page((503,) * 4),
    "setup": page((404,) * 4, "nonsense"),
    **dict.fromkeys(["api-root", "api-schema", "api-docs"], page()),
    **dict.fromkeys(["api-boards", "api-overview", "api-board-ranking", "api-board-reliability"], listing()),
    **dict.fromkeys(["api-board-breakdown", "api-board-faults", "api-board-cost", "api-board-modes"], listing()),
    **dict.fromkeys(["api-board-tasks", "overall", "api-overall"], listing()),
    **dict.fromkeys(["api-runs", "api-models", "api-submissions", "api-claims", "api-claim-gaps"], listing("")),
    **dict.fromkeys(["api-run", "api-run-breakdown"], scores()),
    **dict.fromkeys(["api-run-findings", "api-run-tasks", "api-run-causes", "api-run-faults"], contents()),
    **dict.fromkeys(["api-run-trials", "api-run-fixes", "api-run-download"], contents()),
    "api-submissions-no-slash": page((401, 400, 400, 400), post={}),
    "api-compare": scores("", PAIR),
    **dict.fromkeys(["api-compare-tasks", "api-compare-groups"], contents("", PAIR)),
    **dict.fromkeys(["api-task", "api-task-runs"], contents("task")),
    **dict.fromkeys(["api-model", "api-model-modes", "api-model-fresh"], page(ids="model")),
    "api-task-sets": listing(""),
    "api-task-set-download": page(STAFF, "own"),
    "api-trial": contents("trial"),
    "api-side-by-side": contents(PAIR_OF_TRIALS),
    "api-search": listing(f"q={NEEDLE}&run={{run}}&task={{task}}"),
    "api-submission": owned("submission"),
    # They take only DELETE.
    "api-submission-file": Route("submission 0", {"private": (405,) * 4}),
    "api-submission-run": Route("submission run", {"private": (405,) * 4}),
    "api-submission-publish": owned("submission", (401, 403, 200, 403), (401, 404, 200, 403), {}),
    "api-submission-withdraw": owned("submission", (401, 403, 200, 200), (401, 404, 409, 409), {}),
    "api-submission-approve": owned("submission", (401, 403, 403, 400), (401, 404, 403, 400), {}),
    "api-submission-decline": owned("submission", (401, 403, 403, 400), (401, 404, 403, 400), {}),
    "api-claim": owned("claim"),
    # No run here is hosted. `test_hosted_episodes` and `test_hosted_grants` have the visitors of one that is.
    "hosted-runs": page(SIGNED_IN),
    "hosted-give-up": page((302, 404, 404, 404), "0"),
    "hosted-act": page((302, 404, 404, 404), "0 publish", post={}),
    "api-episodes": page(NO_PLAYER, "run"),
    "api-episode": page(NO_PLAYER, "run 1"),
    "api-episode-step": page((401, 405, 405, 405), "run 1 0", post={}),
    "api-episode-mcp": page(NO_PLAYER, "run 1", post={}),
    "api-episode-mcp-bare": page(NO_PLAYER, "run 1", post={}),
}


def routes(patterns=None, in_admin=False):
    """Each route, and whether it is the admin's."""
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, in_admin or pattern.namespace == "admin")
        else:
            yield pattern, in_admin


class Visitor:
    """Uses its token in the API, and its session elsewhere. Whatever a request changes is undone."""

    def __init__(self, person):
        self.person = person
        self.client = Client(raise_request_exception=False)
        self.seen = {}
        self._answers = {}

    def ask(self, address, post=None):
        """An address that several scenes share is asked once."""
        key = address.removesuffix("?"), repr(post)
        if key not in self._answers:
            self._answers[key] = self._answer(address, post)
        return self._answers[key]

    def _answer(self, address, post):
        client = self.client
        client.cookies, client.defaults = SimpleCookie(), {}
        if self.person and address.startswith("/api/"):
            client.defaults["HTTP_AUTHORIZATION"] = f"Token {self.person.token}"
        elif self.person:
            client.cookies = deepcopy(self.person.browser.cookies)
        with transaction.atomic():
            response = client.get(address) if post is None else client.post(address, post)
            body = response.getvalue()
            transaction.set_rollback(True)
        body = gzip.decompress(body) if body.startswith(b"\x1f\x8b") else body
        text = f"{response.headers} {body.decode(errors='replace')}".lower()
        for mark in (*PUBLIC, *PRIVATE, *SEALED):
            if mark in text:
                self.seen.setdefault(mark, []).append(address)
        return response


def test_every_route_has_its_line():
    assert {pattern.name or str(pattern.pattern) for pattern, in_admin in routes() if not in_admin} == set(ROUTES)


def test_each_visitor_gets_what_is_theirs_and_no_more(store, subtests):
    site = world.build(store)
    for name in VISITORS:
        with subtests.test(name):
            walk(site, name)
    with subtests.test("admin"):
        walk_the_admin(site)


def walk(site, name):
    visitor, wrong = Visitor(site.people.get(name)), []
    for route_name, route in ROUTES.items():
        for scene, statuses in route.statuses.items():
            ids = site.scenes[scene]
            path = reverse(route_name, args=[ids.get(kind, kind) for kind in route.ids.split()])
            address = f"{path}?{route.query.format(**ids)}"
            status = visitor.ask(address, route.post).status_code
            if status != statuses[VISITORS.index(name)] if statuses else status >= 500:
                wrong.append(f"{route_name}, {scene}: {status}")
            for variant in variants(route, path, address):
                if visitor.ask(variant).status_code == 500:
                    wrong.append(f"{variant}: 500")
    assert not wrong, "\n".join(wrong)
    allowed = {PUBLIC[0], *(PRIVATE if name in ("owner", "staff") else ()), *(SEALED if name == "staff" else ())}
    assert {mark: sorted(set(where)) for mark, where in visitor.seen.items() if mark not in allowed} == {}
    assert set(visitor.seen) == allowed, "the marks must show where they may, or their absence proves nothing"


def variants(route, path, address):
    """Other addresses at which a route may show something: unfiltered, on the task set's board, and as CSV."""
    if route.post is None and route.query:
        yield from (f"{path}?q={NEEDLE}", path, f"{path}?domain=airline&split=own&nonstandard=true")
    if route.post is None and path.startswith("/api/"):
        yield f"{address}&format=csv"


def walk_the_admin(site):
    """It is for staff, and each of its pages opens."""
    named = [each for each, in_admin in routes() if in_admin and each.name not in (None, "login", "logout", "app_list")]
    addresses = [reverse(f"admin:{each.name}", args=["1"] * each.pattern.regex.groups) for each in named]
    for model in admin.site._registry:
        listed = reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
        addresses.append(f"{listed}?q=x")
        if first := model._default_manager.first():
            addresses.append(f"{listed}{first.pk}/change/")
    staff = Visitor(site.people["staff"])
    assert staff.ask("/admin/").status_code == 200
    assert [each for each in addresses if staff.ask(each).status_code >= 500] == []
    for name in ("anonymous", "owner"):
        visitor = Visitor(site.people.get(name))
        assert [
            each for each in addresses if not visitor.ask(each).get("Location", "").startswith("/admin/login/")
        ] == []
