"""Play a hosted run with your own agent. The token is in TAUBOARD_TOKEN. Run it again to go on after a crash.

Exit 0 when the run is over, 1 if it is not, 2 if it is refused.
"""

import os
import sys
import time
from argparse import ArgumentParser, Namespace
from functools import partial

from harness.commands import CommandError
from harness.commands.flag_types import function_name, json_object, number
from harness.commands.terminal import MARKS, printable, progress
from harness.live import env_file
from harness.live.agent_functions import FUNCTION_CONCURRENCY, load_function
from harness.live.governor import Governor
from harness.live.hosted_client import HostingSite, Listing, RefusedError
from harness.live.hosted_player import (
    HostedPlayer,
    PlayStoppedError,
    SeatPlayer,
    function_player,
    graded,
    standard_player,
)
from harness.live.options import RunLimits
from harness.live.specs import ModelSpec, SpecError, with_official_temperature
from harness.live.trial import LiveModels
from harness.wording import counted

#: Each episode's clock runs from its start, so no more are started than a provider's lowest tier can keep going.
MODEL_CONCURRENCY = 8
SECONDS_BETWEEN_LINES = 10


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("address", metavar="ADDRESS", help="the run's page, such as https://tau.example.org/runs/12/")
    agent = parser.add_mutually_exclusive_group(required=True).add_argument
    agent("--agent", type=function_name, metavar="MODULE:FUNCTION", help="your own, from the working directory")
    agent("--agent-llm", metavar="MODEL", help="play the standard agent, on a key that stays on this machine")
    parser.add_argument("--agent-llm-args", type=json_object, metavar="JSON", help="for LiteLLM")
    parser.add_argument(
        "--max-concurrency",
        type=partial(number, RunLimits.declared()["concurrency"]),
        metavar="N",
        help=f"episodes at once (default: {FUNCTION_CONCURRENCY} for a function, {MODEL_CONCURRENCY} for a model)",
    )


def run(args: Namespace) -> int:
    token = os.environ.get("TAUBOARD_TOKEN", "").strip()
    if not (token.isascii() and token.isprintable() and token):
        raise CommandError("Set TAUBOARD_TOKEN to a token from your account's page on that site.")
    try:
        site = HostingSite(args.address, token, _tell)
        listing, player = site.listing(), _player(args)
    except (SpecError, RefusedError) as error:
        raise CommandError(printable(str(error))) from error
    try:
        if listing.state in ("open", "held"):
            concurrency = args.max_concurrency or (FUNCTION_CONCURRENCY if args.agent else MODEL_CONCURRENCY)
            _play(HostedPlayer(site, player, concurrency, _tell), listing)
        return _report(site, graded(site))
    except (PlayStoppedError, RefusedError) as error:
        _tell(str(error))
        return 1
    except KeyboardInterrupt:
        _tell("Interrupted. Play again before the open episodes' time for a step runs out, or they fail.")
        raise


def _player(args: Namespace) -> SeatPlayer:
    arguments = args.agent_llm_args or {}
    if names := env_file.load_keys(has_loose_key=env_file.has_loose_key([arguments])):
        _tell(f"Read {', '.join(names)} from .env.")
    if args.agent:
        return function_player(load_function(args.agent))
    spec = ModelSpec.for_this_process(args.agent_llm, with_official_temperature(arguments), "agent")
    return standard_player(partial(LiveModels, {"agent": spec}, governor=Governor()))


def _play(player: HostedPlayer, listing: Listing) -> None:
    total, done = len(listing.episodes), sum(each.state == "done" for each in listing.episodes)
    printed = time.monotonic()
    _tell(f"Playing {listing.board}: {counted(total, 'episode')}{f', of which {done:,} over' if done else ''}.")

    def on_done() -> None:
        nonlocal done, printed
        done += 1
        advance()
        if not sys.stderr.isatty() and (done == total or time.monotonic() - printed > SECONDS_BETWEEN_LINES):
            _tell(f"{done:,}/{total:,} episodes")
            printed = time.monotonic()

    with progress(counted(total, "episode"), total - done) as advance:
        player.play(listing, on_done)


def _report(site: HostingSite, listing: Listing) -> int:
    if listing.state == "cancelled":
        raise PlayStoppedError("The run has been cancelled.")
    if listing.state != "done":
        left = counted(sum(each.state != "done" for each in listing.episodes), "episode")
        raise PlayStoppedError(f"The run is not over: {left} to go. Play again to go on.")
    run = site.summary()
    scores = "   ".join(f"pass^{k} {100 * score:.1f}%" for k, score in list(run["pass_k"].items())[:8])
    lines = [f"{MARKS[run['status']]} {run['status']}, witnessed  {listing.board}", f"  {scores}", site.page]
    print("\n".join(map(printable, lines)))
    return 0


def _tell(words: str) -> None:
    print("\n".join(map(printable, words.splitlines())), file=sys.stderr, flush=True)
