"""What is particular to a domain with a knowledge base, as tau2's banking_knowledge has."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial
from importlib import import_module
from typing import Any
from unittest.mock import patch

#: Each retrieval tool, and the field of a configuration that describes it.
_SPECS = {
    "KB_search": "kb_search",
    "KB_search_bm25": "kb_search_bm25",
    "KB_search_dense": "kb_search_dense",
    "grep": "grep",
    "shell": "shell",
}
_KEYS = {"openai": "OPENAI_API_KEY", "openrouter": "OPENROUTER_API_KEY"}


def configurations(build: Callable[..., Any]) -> dict[str, Any]:
    if "retrieval_variant" not in inspect.signature(build).parameters:
        return {}
    module = _module(build)
    default = module.DEFAULT_RETRIEVAL_VARIANT
    return {
        "retrievals": sorted(module.get_all_variant_names(), key=lambda name: name == default),
        "aliases": getattr(module, "RETRIEVAL_VARIANT_ALIASES", {}),
    }


def _module(build: Callable[..., Any]) -> Any:
    return sys.modules[build.__globals__["resolve_variant"].__module__]


class Retrieval:
    """One configuration of one domain."""

    def __init__(self, build: Callable[..., Any], name: str, options: dict[str, Any]) -> None:
        self._build = partial(build, retrieval_variant=name, retrieval_kwargs=options)
        self._module = _module(build)
        self._variant = self._module.resolve_variant(name, **options)
        self._base = build.__globals__["get_knowledge_base"]()
        self._specs = {tool: spec for tool, field in _SPECS.items() if (spec := getattr(self._variant, field, None))}
        self.unrepeatable = [tool for tool, spec in self._specs.items() if tool == "shell" or _needs_model(spec)]
        self.searches = [tool for tool in self._specs if tool not in self.unrepeatable]

    def description(self) -> dict[str, Any]:
        specs = self._specs.values()
        providers = {getattr(spec, "embedder_type", None) for spec in specs}
        providers |= {"openai" for spec in specs if getattr(spec, "reranker", False)}
        header = getattr(self._module, "get_info_policy_override", None)
        return ({"policy": header(self._variant.name, self._base)} if header else {}) | {
            "policy_by_task": self._variant.name == "golden_retrieval",
            "searches": self.searches,
            "unrepeatable": self.unrepeatable,
            "keys": [key for provider, key in _KEYS.items() if provider in providers],
            "shell_writes": "shell" in self._specs and self._specs["shell"].allow_writes,
            "is_adjusted": self._variant != self._module.resolve_variant(self._variant.name),
        }

    def environment(self, *, live: bool) -> Any:
        """Unless it is `live`, it has no sandbox and no search that needs a model, so it cannot run either."""
        if live:
            return self._build()
        create = self._module._create_kb_pipeline

        def offline(spec: Any, base: Any) -> Any:
            return None if _needs_model(spec) else _remembering_words(create(spec, base))

        with patch.multiple(self._module, _create_kb_pipeline=offline, _create_sandbox=lambda *_: None):
            return self._build()

    def check_sandbox(self) -> None:
        """Raises unless the programs of tau2's own sandbox are installed."""
        if "shell" in self._specs:
            import_module("tau2.knowledge.sandbox_manager").SandboxManager().cleanup()

    def policy(self, task: Any) -> str:
        return str(self._module.build_policy(self._variant, self._base, task))

    def documents(self, ids: list[str]) -> dict[str, tuple[str, str]]:
        found = self._base.documents
        return {key: (found[key].title, found[key].content) for key in ids if key in found}

    def prepare(self, environment: Any, task: Any) -> None:
        """Says which reads the task's grading logs, as the installation's runner does from 1.0.1 on."""
        if hasattr(environment.tools, "set_read_log_allowlist"):
            allowed = import_module("tau2.runner.build")._derive_read_log_allowlist(task)
            environment.tools.set_read_log_allowlist(allowed)


def _needs_model(spec: Any) -> bool:
    return getattr(spec, "type", "bm25") != "bm25" or getattr(spec, "reranker", False)


def _remembering_words(pipeline: Any) -> Any:
    """A BM25 score is a sum over a query's words, so each word is scored once. The sums are the same to the bit."""
    if type(index := pipeline.state.get("bm25")).__name__ == "BM25Okapi":
        score = index.get_scores
        of_word = lru_cache(maxsize=8192)(lambda word: score([word]))
        index.get_scores = lambda words: sum(map(of_word, words), score([]))
    return pipeline


@contextmanager
def ties_broken(kit: Any, preferred: list[str]) -> Iterator[None]:
    """Puts these documents first among equals. tau2 leaves ties in the order in which its disk lists the files."""
    ranks = {key: rank for rank, key in enumerate(preferred)}

    def retrieve(retriever: Any, *arguments: Any) -> list[tuple[str, float]]:
        kept, retriever.top_k = retriever.top_k, sys.maxsize
        try:
            found = type(retriever).retrieve(retriever, *arguments)
        finally:
            retriever.top_k = kept
        return sorted(found, key=lambda hit: (-hit[1], ranks.get(hit[0], len(ranks))))[:kept]

    with ExitStack() as undo:
        for pipeline in vars(kit).values():
            for retriever in getattr(pipeline, "retrievers", ()):
                retriever.retrieve = partial(retrieve, retriever)
                undo.callback(delattr, retriever, "retrieve")
        yield
