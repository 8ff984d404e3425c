"""Cuts a scripted run into ticks, as a voice run."""

from harness.audit import voice_conditions


def chunk(content="", utterance="u", **fields):
    return {"content": content, "utterance_ids": [utterance], "contains_speech": True} | fields


def in_ticks(messages):
    ticks = []
    for turn, message in enumerate(messages):
        side = "user" if message.get("requestor", message["role"]) == "user" else "agent"
        if message["role"] == "tool":
            ticks[-1].setdefault(f"{side}_tool_results", []).append(message)
        elif message.get("tool_calls"):
            ticks.append({f"{side}_tool_calls": message["tool_calls"]})
        else:
            said = message["content"]
            parts = [said] if "###" in said else [said[at : at + 20] for at in range(0, len(said), 20)]
            ticks += [{f"{side}_chunk": chunk(part, f"u{turn}")} for part in parts]
    return ticks


def as_voice(run, complexity="regular"):
    """The run, with the voice benchmark's header but for its guidelines, which only the real files hold."""
    info = run["info"]
    info |= {"max_steps": 6000, "speech_complexity": complexity, "audio_native_config": {"tick_duration_seconds": 0.2}}
    info["agent_info"]["implementation"] = voice_conditions.AGENT
    info["user_info"] |= {"implementation": voice_conditions.USER, "global_simulation_guidelines": "Speak."}
    for simulation in run["simulations"]:
        simulation["ticks"] = in_ticks(simulation.pop("messages"))
    return run
