"""Schemathesis sends each operation of the OpenAPI schema valid and invalid requests."""

import pytest
import schemathesis
from django.core.wsgi import get_wsgi_application
from django.db import connection, transaction
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from tests.site import world

#: The kind of id that a path's first part takes.
KINDS = {
    "runs": "run",
    "trials": "trial",
    "tasks": "task",
    "models": "model",
    "submissions": "submission",
    "claims": "claim",
}


@pytest.fixture
def schema(db, monkeypatch):
    # Or the end of a request would close the test's connection.
    monkeypatch.setattr(connection, "close_if_unusable_or_obsolete", lambda: None)
    return schemathesis.openapi.from_wsgi("/api/v1/schema/?format=json", get_wsgi_application())


def fuzz(operation, site):
    kind = KINDS.get(operation.path.split("/")[3])
    cases = st.one_of(*(operation.as_strategy(generation_mode=mode) for mode in GenerationMode))
    scenes = [None, *(ids for ids in site.scenes.values() if kind in ids)]

    @settings(max_examples=20, phases=[Phase.generate])
    @given(cases, st.sampled_from(scenes), st.sampled_from(["staff", "owner", None]))
    def check(case, ids, name):
        # Made-up ids alone would get no further than a 404.
        if ids and case.path_parameters:
            case.path_parameters = {key: ids["other_trial" if key == "other" else kind] for key in case.path_parameters}
        headers = {"Authorization": f"Token {site.people[name].token}" if name else "", "Accept-Encoding": "identity"}
        with transaction.atomic():
            response = case.call(headers=headers)
            transaction.set_rollback(True)
        case.validate_response(
            response, checks=[not_a_server_error, status_code_conformance, response_schema_conformance]
        )

    check()


def test_no_request_gives_a_server_error_and_replies_fit_the_schema(store, schema, subtests):
    site = world.build(store)
    operations = [each.ok() for each in schema.get_all_operations()]
    assert len(operations) > 30
    for operation in operations:
        with subtests.test(operation.label):
            fuzz(operation, site)
