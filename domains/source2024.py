"""Makes the 2024 edition's data files out of tau-bench's source. It is parsed as data, and none of it is run."""

import ast
import gzip
import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from domains.syntax import parse_module

#: Gives a file of the package `tau_bench`, by its path there.
Reader = Callable[[str], bytes]
#: What reading a file that is not the expected one may raise.
MISREAD = (SyntaxError, ValueError, LookupError, TypeError, AttributeError, RecursionError, MemoryError, EOFError)
#: Stands for a task's instruction in the user's prompt.
INSTRUCTION = "{instruction}"
TOOLS_HEADING = "\n#Available tools\n"
_TASK_FIELDS = ("user_id", "actions", "instruction", "outputs")
#: The recordings that hold each prompt, beside a folder of copies that has none.
_RECORDINGS = {
    "user.txt": "requests/*-2024.json.gz",
    "react.txt": "results/v1-*-react-*.json.gz",
    "act.txt": "results/v1-*-act-*.json.gz",
}


def build(name: str, read: Reader) -> bytes:
    """One of the edition's files, such as `airline/tasks.json`. Raises one of `MISREAD`, or what `read` does."""
    match name.split("/"):
        case [domain, "wiki.md"]:
            return read(f"envs/{domain}/wiki.md").replace(b"\r\n", b"\n")
        case [domain, "tasks.json"]:
            [tasks] = _assigned(parse_module(read(f"envs/{domain}/tasks_test.py"))).values()
            return _as_json([{field: task[field] for field in _TASK_FIELDS} for task in _value(tasks, {})])
        case [domain, "tools.json"]:
            return _as_json(list(_tools(f"envs/{domain}/tools", read)))
        case ["user.txt"]:
            function = _function(parse_module(read("envs/user.py")), "build_system_prompt")
            return str(_result(function, {"instruction": ast.Constant(INSTRUCTION)})).encode()
    instruction = _assigned(parse_module(read("agents/chat_react_agent.py")))[f"{Path(name).stem.upper()}_INSTRUCTION"]
    return str(_value(instruction, _assigned(parse_module(read("types.py"))))).encode()


def versions_in(folder: Path, name: str) -> Iterator[bytes]:
    """What may be that file, made from each checkout below `folder`, or from recordings in or beside it."""
    for package in (each.parent.parent for each in folder.rglob("chat_react_agent.py")):
        with suppress(OSError, *MISREAD):
            yield build(name, partial(_read_from, package))
    for root in (folder, folder.resolve().parent) if name in _RECORDINGS else ():
        for path in root.glob(_RECORDINGS[name]):
            with suppress(OSError, *MISREAD):
                yield _prompt_in(json.loads(gzip.decompress(path.read_bytes()))).encode()


def _read_from(package: Path, name: str) -> bytes:
    return (package / name).read_bytes()


def _prompt_in(recording: Any) -> str:
    if isinstance(recording, dict):
        prompt = recording["calls"][0]["request"]["messages"][0]["content"]
        return re.sub(r"(?s)(?<=Instruction: ).*(?=\n\nRules:)", INSTRUCTION, prompt, count=1)
    prompt = next((trial["traj"][0]["content"] for trial in recording if trial["traj"]), "")
    tools_and_rest: str = prompt.partition(TOOLS_HEADING)[2]
    return tools_and_rest[json.JSONDecoder().raw_decode(tools_and_rest)[1] :]


def _tools(folder: str, read: Reader) -> Iterator[Any]:
    index = parse_module(read(f"{folder}/__init__.py"))
    files = {node.names[0].name: node.module for node in index.body if isinstance(node, ast.ImportFrom)}
    for module in _value(_assigned(index)["ALL_TOOLS"], {name: ast.Constant(file) for name, file in files.items()}):
        yield _result(_function(parse_module(read(f"{folder}/{module}.py")), "get_info"), {})


def _as_json(value: Any) -> bytes:
    return json.dumps(value, indent=1).encode()


def _function(tree: ast.Module, name: str) -> ast.FunctionDef:
    """The first function of that name in the file."""
    first, *_ = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef) and node.name == name)
    return first


def _assigned(scope: ast.Module | ast.FunctionDef) -> dict[str, ast.expr]:
    return {ast.unparse(node.targets[0]): node.value for node in scope.body if isinstance(node, ast.Assign)}


def _result(function: ast.FunctionDef, arguments: Mapping[str, ast.expr]) -> Any:
    [returned] = [node.value for node in function.body if isinstance(node, ast.Return)]
    return _value(returned, {**arguments, **_assigned(function)})


def _value(node: ast.expr | None, names: Mapping[str, ast.expr]) -> Any:
    """A literal, in which texts may be joined. A call gives its keywords, and a choice its first branch."""
    match node:
        case ast.Call(keywords=keywords):
            return {each.arg: _value(each.value, names) for each in keywords}
        case ast.List(elts=items):
            return [_value(each, names) for each in items]
        case ast.Name(id=name):
            return _value(names[name], {other: each for other, each in names.items() if other != name})
        case ast.JoinedStr(values=parts):
            return "".join(_value(each, names) for each in parts)
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return _value(left, names) + _value(right, names)
        case ast.FormattedValue(value=inner) | ast.IfExp(body=inner):
            return _value(inner, names)
    return ast.literal_eval(node or "")
