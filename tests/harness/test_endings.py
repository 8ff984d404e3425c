"""What the audit says of trials that the simulator ended."""

import pytest

from tests import scripted
from tests.harness.auditing import verify

USER, AGENT = {"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi! How can I help you today?"}
EMPTY = "{}Message must have either content or tool_calls. Got nothing"


@pytest.mark.parametrize(
    ("ending", "messages", "error", "is_simulators"),
    [
        ("user_error", [AGENT, USER | {"content": ""}], None, True),
        ("context_window_exceeded", [AGENT], None, True),
        ("infrastructure_error", [], EMPTY.format("User"), True),
        ("context_window_exceeded", [AGENT, USER], None, False),
        ("infrastructure_error", [], EMPTY.format("Assistant"), False),
    ],
)
def test_they_are_counted_and_over_one_in_twenty_is_nonstandard(ending, messages, error, is_simulators):
    content = scripted.whole_run()
    assert len(content["simulations"]) == 20
    for number, code in enumerate(["simulator_errors", "simulator_failed"]):
        content["simulations"][number] |= {"termination_reason": ending, "messages": messages, "info": {"error": error}}
        content["simulations"][number]["reward_info"] = {"reward": 0}
        report = verify(content)
        said = {each.code: each.message[:14] for each in report.findings if each.code.startswith("simulator")}
        assert said == ({code: f"{number + 1} of 20 trials"} if is_simulators else {})
        assert report.status == ("nonstandard" if is_simulators and number else "verified")
