"""The benchmark's prompts. They move scores, so they are the reference's own, read from its wheel."""

from functools import cache, lru_cache

from domains import data
from domains.domain import Domain
from domains.reference import Module
from domains.schemas import Schema, schema_of, user_schemas
from domains.tasks import Action, Task

DONE_TOOL = "done"
_AGENT = "agent/llm_agent.py"
_USER = "user/user_simulator.py"
_JUDGE = "evaluator/evaluator_nl_assertions.py"
_module = cache(Module)
_guidelines = cache(data.user_guidelines)


@lru_cache(maxsize=64)
def agent_prompt(domain: Domain, instruction: str | None = None, policy: str | None = None) -> str:
    """The agent's system prompt. Here and in the other modes, `instruction` stands in for the official one."""
    instruction = instruction or _text(_AGENT, "AGENT_INSTRUCTION")
    policy = policy or domain.policy()
    return _text(_AGENT, "SYSTEM_PROMPT").format(agent_instruction=instruction, domain_policy=policy)


def oracle_prompt(domain: Domain, task: Task, instruction: str | None = None) -> str:
    [line] = _templates("make_agent_instructions_from_actions")
    return _text(_AGENT, "SYSTEM_PROMPT_GT").format(
        agent_instruction=instruction or _text(_AGENT, "AGENT_GT_INSTRUCTION"),
        domain_policy=domain.task_policy(task) or domain.policy(),
        resolution_steps="\n".join(line.format(number, _step(each)) for number, each in enumerate(task.actions, 1)),
    )


def solo_prompt(domain: Domain, task: Task, instruction: str | None = None) -> str:
    return _text(_AGENT, "SYSTEM_PROMPT_SOLO").format(
        agent_instruction=instruction or _text(_AGENT, "AGENT_SOLO_INSTRUCTION").format(stop_function_name=DONE_TOOL),
        domain_policy=domain.policy(solo=True),
        ticket=task.ticket,
    )


@cache
def done_schema() -> Schema:
    module = _module(_AGENT)
    return schema_of(module.signature(module.definition(DONE_TOOL)))


def user_prompt(domain: Domain, task: Task) -> str:
    has_tools = bool(user_schemas(domain, task)) if domain.remote else domain.user_tools is not None
    guidelines = _guidelines(with_tools=has_tools)
    return _text(_USER, "SYSTEM_PROMPT").format(global_user_sim_guidelines=guidelines, instructions=task.user_scenario)


def judge_prompts(conversation: str, assertions: list[str]) -> tuple[str, str]:
    """The judge's system prompt and user prompt."""
    return _text(_JUDGE, "system_prompt"), _text(_JUDGE, "user_prompt").format(conversation, assertions)


def _step(action: Action) -> str:
    by_user, _, by_agent, *_ = _templates("make_agent_instructions_from_action")
    arguments = ", ".join(f"{name}={value}" for name, value in action.arguments.items())
    return (by_user if action.requestor == "user" else by_agent).format(f"{action.name}({arguments})")


@cache
def _text(file: str, name: str) -> str:
    return _module(file).text(name)


@cache
def _templates(function: str) -> list[str]:
    return _module(_AGENT).templates(function)
