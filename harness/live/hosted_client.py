"""A hosted run, from its player's machine. Every request is safe to repeat, so a lost one is just sent again."""

import re
import threading
import time
from collections.abc import Callable
from typing import Any, NoReturn

import msgspec
import urllib3
from msgspec import Struct

from domains.state import clone
from harness.live.addresses import pool_for
from harness.live.calls import Chat, Reply, Request
from harness.live.dialogue import DialogueOverError
from harness.live.hosted_forms import MAX_WAIT_SECONDS, check_size, written
from harness.live.specs import SpecError

LONGEST_WAIT_SECONDS = 5
#: A site that has never answered is more likely mistyped than away.
FIRST_CONTACT_SECONDS = 10
_ADDRESS = re.compile(r"(https?://[^/\s@?#]+)(?:/api/v1)?/runs/(\d+)(?:/(?:episodes/?)?)?(?:[?#].*)?")
_TIMEOUT = urllib3.Timeout(connect=10, read=MAX_WAIT_SECONDS + 30)


class RefusedError(Exception):
    """The site has refused a request, and would do so again."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class ListedEpisode(Struct):
    number: int
    state: str


class Listing(Struct):
    state: str
    board: str
    episodes: list[ListedEpisode]


class _Told(Struct):
    state: str
    next_step: int
    notice: str | None
    messages: list[Chat]
    tools: list[dict[str, Any]] = []
    tool_choice: str | None = None
    seed: int | None = None


class HostingSite:
    """The API of one hosted run. The token goes to its address alone, since no redirect is followed."""

    def __init__(self, address: str, token: str, tell: Callable[[str], None]) -> None:
        if not (found := _ADDRESS.fullmatch(address.strip())):
            raise SpecError("Give the run's full address, such as https://tau.example.org/runs/12/.")
        self.page, self._api = f"{found[1]}/runs/{found[2]}/", f"{found[1]}/api/v1/runs/{found[2]}/"
        if (pool := pool_for(found[1])) is None:
            raise SpecError("The environment asks for a SOCKS proxy or a client certificate, which play cannot use.")
        self._pool, self._tell = pool, tell
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self._has_answered = self._is_away = self._is_held = False

    def listing(self) -> Listing:
        """Tells when the run comes to be held, since its player would otherwise wait with no word of why."""
        listing = msgspec.json.decode(self.send("GET", "episodes/"), type=Listing)
        was_held, self._is_held = self._is_held, listing.state == "held"
        if self._is_held and not was_held:
            self._tell("The run is held, and its clocks are stopped. Waiting for the site's staff to resume it.")
        return listing

    def summary(self) -> dict[str, Any]:
        return msgspec.json.decode(self.send("GET", ""), type=dict[str, Any])

    def give_up(self, number: int) -> None:
        self.send("DELETE", f"episodes/{number}/")

    def send(self, method: str, path: str, body: bytes = b"") -> bytes:
        """The answer, however long the site or the customer takes. Raises `RefusedError`."""
        began, wait = time.monotonic(), 0.1
        while True:
            asked = time.monotonic()
            try:
                response = self._pool.request(
                    method, self._api + path, body=body, headers=self._headers, timeout=_TIMEOUT, retries=False
                )
            except urllib3.exceptions.SSLError as error:
                trouble = f"TLS failed: {error}. For a private authority, give its certificate in SSL_CERT_FILE."
            except urllib3.exceptions.HTTPError as error:
                trouble = f"The site does not answer ({type(error).__name__})."
            else:
                if response.status < 500 and response.status not in (408, 429):
                    self._has_answered, self._is_away = True, False
                    if response.status == 200:
                        return response.data
                    if response.status != 202:
                        raise RefusedError(response.status, _reason_in(response))
                    # A site with no room to keep a request waiting answers at once.
                    time.sleep(max(0.0, asked + 0.5 - time.monotonic()))
                    continue
                trouble = f"The site answers {response.status}."
            if not self._has_answered and time.monotonic() - began > FIRST_CONTACT_SECONDS:
                raise RefusedError(0, f"{trouble} Check the address: {self.page}")
            if self._has_answered and not self._is_away and time.monotonic() - began > 1:
                self._is_away = True
                self._tell(f"{trouble} Trying again, for as long as that takes.")
            time.sleep(wait := min(2 * wait, LONGEST_WAIT_SECONDS))


class HostedSeat:
    """The seat of an episode that a site keeps. Making one starts the episode, or takes it up where it is."""

    #: A hosted run tells nothing of how an episode went until the whole run is over.
    reward = result = None

    def __init__(self, site: HostingSite, number: int) -> None:
        self._site, self._path = site, f"episodes/{number}/"
        self._stepping = threading.Lock()
        #: A refusal after which this seat cannot go on, though the agent catch it.
        self.failure: RefusedError | None = None
        self._told = self._ask("PUT", "")

    @property
    def done(self) -> bool:
        return self._told.state == "done" or self.failure is not None

    @property
    def notice(self) -> str | None:
        return self._told.notice

    def view(self) -> Request:
        told = self._told
        return Request(told.messages, told.tools or None, told.tool_choice, told.seed)

    def step(self, reply: Reply) -> list[Chat]:
        with self._stepping:
            if self.done:
                raise DialogueOverError("The episode has ended, and takes no more steps.")
            before = self._told
            if reply.fault not in (None, "cut_off"):
                # As in any run, a reply that the agent's model lost ends its episode.
                self._told = self._ask("DELETE", "")
                return []
            check_size(len(body := written(reply)))
            try:
                told = self._ask("PUT", f"steps/{before.next_step}/", body)
            except RefusedError as error:
                self._after(error)
                return []
            now = {"state": told.state, "notice": told.notice, "messages": [*before.messages, *told.messages]}
            self._told = msgspec.structs.replace(before, next_step=before.next_step + 1, **now)
            answers: list[Chat] = clone(told.messages[1:])
            return answers

    def fork(self) -> NoReturn:
        raise RuntimeError("A hosted episode cannot be forked: its agent could try a step and take it back.")

    def _after(self, error: RefusedError) -> None:
        """Returns if the step was refused because the episode has ended, as when its time ran out."""
        if error.status in (400, 413):
            raise ValueError(str(error)) from None
        self.failure = error
        if error.status == 409 and (told := self._ask("GET", "")).state == "done":
            self._told, self.failure = told, None
        else:
            raise error

    def _ask(self, method: str, path: str, body: bytes = b"") -> _Told:
        return msgspec.json.decode(self._site.send(method, self._path + path, body), type=_Told)


def _reason_in(response: urllib3.BaseHTTPResponse) -> str:
    if location := response.get_redirect_location():
        return f"The site has moved to {location}. If that is right, give that address."
    try:
        return str(msgspec.json.decode(response.data, type=dict[str, Any])["detail"])
    except (msgspec.MsgspecError, KeyError):
        return f"The site answers {response.status}."
