"""The flags of `tau2 run` that Tauboard lacks. Each is refused by name, with what to use instead."""

from argparse import SUPPRESS, Action, ArgumentError, ArgumentParser
from typing import Any

_VOICE = (
    "--audio-native --audio-native-provider --audio-native-model --audio-debug --audio-taps --cascaded-config "
    "--tick-duration --max-steps-seconds --speech-complexity --pcm-sample-rate --telephony-rate "
    "--wait-to-respond-other --wait-to-respond-self --yield-when-interrupted --yield-when-interrupting "
    "--interruption-check-interval --integration-duration --silence-annotation-threshold --xml-prompt "
    "--no-xml-prompt --hallucination-retries"
)
_INSTEAD = {
    _VOICE: "It is for voice runs. Play those with `tau2 run`, and give the results to `tauboard import_results`.",
    "--retrieval-config-kwargs": (
        "Runs with it are not ranked. Play those with `tau2 run`, and give the results to `tauboard import_results`."
    ),
    "--reasoning-effort": """Use --agent-llm-args '{"reasoning_effort": "high"}'.""",
    "--verbose-logs --llm-log-mode": "Each message is on its trial's page and in --save-to. Use --log-level for more.",
    "--auto-review --review-mode --review-model": "Give the finished run to `tauboard review RUN --model MODEL`.",
}


class _Refusal(Action):
    def __call__(self, *_: Any, **__: Any) -> None:
        raise ArgumentError(self, f"Tauboard does not have it. {self.const}")


def add_arguments(parser: ArgumentParser) -> None:
    for flags, instead in _INSTEAD.items():
        for flag in flags.split():
            parser.add_argument(flag, action=_Refusal, nargs="?", const=instead, default=SUPPRESS, help=SUPPRESS)
