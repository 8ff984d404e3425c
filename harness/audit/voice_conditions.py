"""Whether a voice run was played under the voice benchmark's own agent, simulator, guidelines and limits."""

from collections.abc import Iterator

from harness.audit.findings import Finding
from harness.audit.fingerprints import TextPrint
from harness.results.trajectory import Settings, Trajectory
from harness.results.voice import TICK_SECONDS, VoiceSettings
from harness.wording import shown

AGENT = "discrete_time_audio_native_agent"
USER = "voice_streaming_user_simulator"
MAX_TICKS = 6000
#: Of tau2-bench v1.0.1's simulation_guidelines_voice.md, which the wheel lacks.
GUIDELINES = TextPrint("c77f4b4b91205a40af3df5edbcbb2b32", 5390)
#: Whether the user interrupts, by speech complexity.
_INTERRUPTS = {
    "regular": True,
    **dict.fromkeys(("control", "control_audio", "control_accents", "control_audio_accents"), False),
    **dict.fromkeys(("control_behavior", "control_audio_behavior", "control_accents_behavior"), True),
}
_TURN_TAKING = {
    "wait_to_respond_threshold_other_seconds": 1.0,
    "wait_to_respond_threshold_self_seconds": 5.0,
    "yield_threshold_when_interrupted_seconds": 1.0,
    "yield_threshold_when_interrupting_seconds": 5.0,
    "interruption_check_interval_seconds": 2.0,
    "integration_duration_seconds": 0.5,
    "silence_annotation_threshold_seconds": 4.0,
    "backchannel_min_threshold_seconds": 3.0,
    "backchannel_max_threshold_seconds": 12.0,
    "backchannel_poisson_rate": 0.1,
}


def check_voice_user(settings: Settings, speech: VoiceSettings) -> Iterator[Finding]:
    for change in _changes(settings, speech):
        yield Finding("simulator_changed", change)
    if not speech.complexity:
        yield Finding("settings_unknown", "The file does not record its speech complexity.")


def _changes(settings: Settings, speech: VoiceSettings) -> Iterator[str]:
    if settings.user and settings.user != USER:
        yield f"Its user is {shown(settings.user)}, and not the reference's voice simulator."
    if settings.guidelines and TextPrint.of(settings.guidelines) != GUIDELINES:
        yield "The user simulator's guidelines are not the official ones for voice."
    if speech.complexity and speech.complexity not in _INTERRUPTS:
        yield f"Its speech complexity, {shown(speech.complexity)}, is not one of the reference's."
    usual = {"verbosity": "minimal"}
    if _INTERRUPTS.get(speech.complexity or ""):
        usual["interrupt_tendency"] = "interrupts"
    if style := {name: value for name, value in settings.user_persona.items() if value != usual.get(name, value)}:
        yield f"Its user was given a manner of its own: {shown(style)}."
    if speech.tick_seconds != TICK_SECONDS:
        yield f"Its ticks last {speech.tick_seconds:g} s, and the official ones {TICK_SECONDS:g} s."
    for name, value in speech.turn_taking.items():
        if value != _TURN_TAKING.get(name, value):
            yield f"Its user takes turns otherwise: {name} is {value:g}, and officially {_TURN_TAKING[name]:g}."


def in_trial(trajectory: Trajectory, settings: Settings) -> Iterator[Finding]:
    own, stated = trajectory.voice and trajectory.voice.complexity, settings.speech and settings.speech.complexity
    if own and stated and own != stated:
        message = f"This trial's speech complexity is {shown(own)}, and the run's is {shown(stated)}."
        yield Finding("simulator_changed", message, trajectory.task_id, trajectory.trial)
