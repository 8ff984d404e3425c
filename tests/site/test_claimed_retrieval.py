"""A banking claim is weighed only against runs with its retrieval configuration."""

import json

from harness.claims import official
from leaderboard.models import Claim, Run
from leaderboard.queries.claims import evidence
from leaderboard.services.claims.imports import publish_statements


def test_a_claim_has_a_gap_only_to_a_run_with_its_retrieval(db):
    def statements(**more):
        results = {"banking_knowledge": {"pass_1": 20} | more}
        return official.read(json.dumps({"model_name": "m", "results": results}).encode()).statements

    assert [publish_statements(statements()), publish_statements(statements(retrieval_config="terminal"))] == [1, 0]
    claim = Claim.objects.get(domain="banking_knowledge")

    def gap(retrieval):
        fields = {"edition": f"1.0.1-227fc0-{retrieval}", "split": "base", "mode": "default", "pass_k": {"1": 0.2}}
        return evidence.other_run(claim, Run(pk=1, domain=claim.domain, settings={}, status="verified", **fields)).gap

    assert (gap("terminal_use"), gap("bm25")) == (0, None)
