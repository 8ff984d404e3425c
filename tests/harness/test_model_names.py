"""Which names are one model, with no catalogue but the built-in one."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.results.model_names import model_key, short_name, snapshot_of

#: The names in a row are one model, and no two rows are.
MODELS = [
    ["GPT-4.1", "gpt 4 1", "openai/gpt-4.1", "Azure/gpt-4.1-2025-04-14", "openrouter/openai/gpt-4.1", "openai:gpt-4.1"],
    ["gpt-4.1-2026-01-01"],
    ["gpt-41"],
    ["someone/gpt-4.1"],
    ["ft:gpt-4.1-2025-04-14:acme::a1"],
    ["Claude Opus 4.5", "bedrock/us.anthropic.claude-opus-4-5-20251101-v1:0", "vertex_ai/claude-opus-4-5@20251101"],
    ["claude-3-5-sonnet-20240620"],
    ["claude-3-5-sonnet-20241022", "anthropic.claude-3-5-sonnet-20241022-v2:0", "claude-3-5-sonnet-v2@20241022"],
    ["Claude-3.7-Sonnet", "claude-3-7-sonnet-latest"],
    ["Command R", "cohere/command-r"],
    ["Command R+", "command r+"],
    ["acme"],
    ["acme-latest"],
    ["acme-2026-01-10", "Acme 2026.01.10", "acme-20260110"],
    ["acme-2026-09-30"],
    ["amazon.nova-pro-v1:0"],
    ["amazon.nova-pro-v2:0"],
    ["openai//ckpt/run7/global_step_200/hf", "hosted_vllm//ckpt/run7/global_step_200/hf"],
    ["openai//ckpt/run7/global_step_400/hf"],
    ["openai//ckpt/run8/global_step_200/hf"],
    ["run7/hf"],
    ["hf"],
    ["Qwen/Qwen3-0.6B", "hosted_vllm/Qwen/Qwen3-0.6B", "qwen3-0.6b"],
    ["Qwen3-Max"],
    ["qwen3-max-2025-10-30"],
    ["ollama/mistral:7b"],
    ["ollama/qwen:7b"],
    ["Mistral Large", "mistral.large", "mistral/mistral-large-latest"],
]


def test_names_are_one_model_only_by_spelling_or_by_the_list():
    keys = [{model_key(name) for name in names} for names in MODELS]
    assert [names for names, found in zip(MODELS, keys, strict=True) if len(found) > 1] == []
    assert len(set().union(*keys)) == len(MODELS)


@pytest.mark.parametrize(
    ("name", "shown", "snapshot"),
    [
        ("azure/gpt-4.1-2025-04-14", "gpt-4.1", "20250414"),
        ("openai/acme-2026-09-30", "acme-2026-09-30", "20260930"),
        ("openai//ckpt/run7/global_step_200/hf", "/ckpt/run7/global_step_200/hf", ""),
        ("A/B test", "A/B test", ""),
        ("openai/", "openai/", ""),
    ],
)
def test_a_shown_name_loses_nothing_that_tells_models_apart(name, shown, snapshot):
    assert (short_name(name), snapshot_of(name)) == (shown, snapshot)


WORDS = st.lists(st.text("bcx17+_:/é", min_size=1, max_size=3), min_size=1, max_size=3)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(WORDS, WORDS, st.sampled_from(" .-"))
def test_only_case_provider_and_separators_are_ignored(ours, theirs, separator):
    respelled = "openai/" + separator.join(theirs).upper()
    assert (model_key("-".join(ours)) == model_key(respelled)) == (ours == theirs)
