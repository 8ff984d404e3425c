"""Whether a run was played under the official conditions: policy, simulator, agent and limits."""

from collections.abc import Callable, Iterator
from difflib import SequenceMatcher

from domains import data
from domains.domain import Domain
from domains.tasks import Task
from harness.audit import hints, voice_conditions
from harness.audit.findings import Finding
from harness.audit.fingerprints import TextPrint, guidelines_print, prints_of
from harness.replay.transcript import Replay
from harness.results.trajectory import AGENT_MODES, SETTING_NAMES, Settings, Trajectory
from harness.wording import counted, shown


def check_header(settings: Settings, domain: Domain) -> Iterator[Finding]:
    rules = domain.rules
    if settings.custom:
        yield Finding("custom_agent", "Whoever ran it declares that a scaffold stood behind the agent's endpoint.")
    # Of such an edition, only a run that Tauboard played has a header. Its trials record their policy.
    if not rules.files_state_conditions and not settings.agent:
        return
    if rules.files_state_conditions and settings.policy and TextPrint.of(settings.policy) != prints_of(domain).policy:
        yield from _policy_changed(settings.policy, domain)
    yield from hints.in_arguments(settings)
    # τ-bench has these two itself, and their trials show them.
    in_text = () if rules.files_state_conditions else ("react", "act")
    known = (voice_conditions.AGENT,) if settings.voice else (*AGENT_MODES, *in_text)
    if settings.agent and settings.agent not in known:
        yield Finding("custom_agent", f"Its agent is {shown(settings.agent)}, and not one of the reference's.")
    elif settings.agent_prompt:
        yield Finding("custom_agent", f"Its agent has instructions of its own: {shown(settings.agent_prompt, 160)}.")
    for name, limit, official in (
        ("ticks", settings.max_steps, voice_conditions.MAX_TICKS)
        if settings.voice
        else ("steps", settings.max_steps, rules.max_steps),
        ("errors", settings.max_errors, rules.max_errors),
    ):
        if limit and official and limit > official:
            yield Finding("limits_raised", f"It allowed {limit:,} {name}, and the official limit is {official}.")
    needed = ["agent", "agent_llm", "policy", "max_steps", "max_errors"]
    if not settings.solo:
        yield from (
            voice_conditions.check_voice_user(settings, settings.speech)
            if settings.speech
            else _check_simulator(settings)
        )
        needed += ["user", "user_llm", "guidelines"]
    unknown = [SETTING_NAMES[name] for name in needed if not getattr(settings, name)]
    if unknown and rules.files_state_conditions:
        yield Finding("settings_unknown", f"The file does not record its {', '.join(unknown)}.")


def _check_simulator(settings: Settings) -> Iterator[Finding]:
    if settings.user and settings.user != "user_simulator":
        yield Finding("simulator_changed", f"Its user is {shown(settings.user)}, and not the reference's simulator.")
    if settings.guidelines and TextPrint.of(settings.guidelines) != guidelines_print():
        how = _how_changed(settings.guidelines, data.user_guidelines)
        yield Finding("simulator_changed", f"The user simulator's guidelines are not the official ones.{how}")
    if style := {name: value for name, value in settings.user_persona.items() if value not in (None, "standard")}:
        yield Finding("simulator_changed", f"Its user was given a manner of its own: {shown(style)}.")


class Prompts:
    """Checks the policy that each trial records for itself. Each kind of departure is reported once."""

    def __init__(self, settings: Settings, domain: Domain) -> None:
        self._settings, self._domain = settings, domain
        self._official = prints_of(domain).policy
        self._last: str | None = None
        self.findings: dict[str, Finding] = {}

    def check(self, trajectory: Trajectory, task: Task | None) -> None:
        for finding in (*self._departures(trajectory, task), *voice_conditions.in_trial(trajectory, self._settings)):
            self.findings.setdefault(finding.code, finding)
        for finding in hints.in_messages(trajectory, self._settings, self._domain, task):
            self.findings.setdefault(finding.code, finding)

    def _departures(self, trajectory: Trajectory, task: Task | None) -> Iterator[Finding]:
        from_messages = not self._domain.rules.files_state_conditions
        system = (message.content or "" for message in trajectory.messages if message.role == "system")
        prompt = next(system, "") if from_messages and trajectory.messages else trajectory.policy
        if from_messages and any(message.written is not None for message in trajectory.messages):
            yield Finding("custom_agent", "Its agent writes its calls in text (ReAct or Act).")
        if prompt is None or "policy_changed" in self.findings:
            return
        if task and (own := self._domain.task_policy(task)):
            if TextPrint.of(prompt) != TextPrint.of(own):
                message = f"The policy is not the official one for its task.{_how_changed(prompt, lambda: own)}"
                yield Finding("policy_changed", message, trajectory.task_id, trajectory.trial)
            return
        if prompt == self._last:
            return
        self._last = prompt
        if from_messages and not prompt:
            yield Finding(
                "settings_unknown", "A trial does not record its policy.", trajectory.task_id, trajectory.trial
            )
        elif TextPrint.of(prompt) == self._official:
            return
        elif from_messages and self._official.begins(prompt):
            # Instructions that the header records are reported with it.
            if not (self._settings.agent and self._settings.agent_prompt):
                yield Finding("custom_agent", "Its system prompt goes on after the policy (ReAct, Act or few-shot).")
        else:
            yield from _policy_changed(prompt, self._domain, solo=self._settings.solo)


def _policy_changed(policy: str, domain: Domain, *, solo: bool = False) -> Iterator[Finding]:
    if not (solo and TextPrint.of(policy) == TextPrint.of(domain.policy(solo=True))):
        yield Finding("policy_changed", f"The policy is not the official one.{_how_changed(policy, domain.policy)}")


def _how_changed(text: str, official: Callable[[], str]) -> str:
    try:
        old, new = (
            [" ".join(line.split()) for line in each.splitlines() if line.strip()] for each in (official(), text)
        )
    except data.DataError:
        return ""
    edits = [edit for edit in SequenceMatcher(None, old, new[:5000]).get_opcodes() if edit[0] != "equal"]
    dropped = [line for _, start, end, _, _ in edits for line in old[start:end]]
    added = [line for _, _, _, start, end in edits for line in new[start:end]]
    return "".join(
        f" It {verb} {counted(len(lines), 'line')}, first {shown(lines[0], 160)}."
        for verb, lines in (("adds", added), ("lacks", dropped))
        if lines
    )


def beyond_limits(played: Replay) -> str | None:
    """How a transcript runs past the official limits, whatever its header says."""
    messages, rules = played.trajectory.messages, played.environment.domain.rules
    limit = rules.max_steps
    if voice := played.trajectory.voice:
        steps, unit, limit = voice.ticks, "ticks", voice_conditions.MAX_TICKS
    elif rules.only_agent_steps:
        steps, unit = sum(message.role == "assistant" for message in messages), "agent steps"
    else:
        spoken = (message for message in messages if message.role in ("assistant", "user"))
        steps, unit = sum(1 + bool(message.calls) for message in spoken) - 1, "steps"
    if steps > limit:
        return f"{steps} {unit}, and the official limit is {limit}"
    errors = sum(step.outcome.error and not step.outcome.in_words for step in played.steps)
    if rules.max_errors and errors >= rules.max_errors:
        return f"{errors} tool errors, and an official trial ends at {rules.max_errors}"
    return None
