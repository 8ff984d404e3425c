"""The tape server, speaking Anthropic's Messages format. It takes the same arguments."""

import asyncio
import json
import runpy
from argparse import ArgumentParser
from typing import Any

from benchmarks.measure import SHARED


def main() -> None:
    server = runpy.run_path(str(SHARED / "tools" / "tape_server.py"))
    as_openai = server["Tapes"].reply

    def reply(tapes: object, request: dict[str, Any]) -> dict[str, Any]:
        system = {"role": "system", "content": "\n".join(block["text"] for block in request["system"])}
        message = as_openai(tapes, request | {"messages": [system, *request["messages"]]})["choices"][0]["message"]
        calls = [
            {"type": "tool_use", "id": call["id"], "name": called["name"], "input": json.loads(called["arguments"])}
            for call in message.get("tool_calls", [])
            for called in [call["function"]]
        ]
        text = [{"type": "text", "text": message["content"]}] if message["content"] else []
        envelope = {"id": "tape", "type": "message", "role": "assistant", "model": request["model"]}
        usage = {"input_tokens": 1000, "output_tokens": 50}
        return envelope | {"content": text + calls, "stop_reason": "tool_use" if calls else "end_turn", "usage": usage}

    server["Tapes"].reply = reply
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("results")
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--latency", type=float, default=0)
    parser.add_argument("--log")
    asyncio.run(server["serve"](parser.parse_args()))


if __name__ == "__main__":
    main()
