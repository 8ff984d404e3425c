"""From a request for a hosted run to its grant, by the pages, the admin and the command."""

import json
import re
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse

from domains import registry
from harness.live.hosted import check_hostable
from harness.live.plan import RunPlan
from harness.live.specs import SpecError
from leaderboard.models import Claim, Endpoint, HostedRun, Job, Organisation, Run, TaskSet
from leaderboard.queries.claims.ledger import assess_one
from leaderboard.services.jobs import control
from tests.provider import Provider, Solver
from tests.site.claiming import made
from tests.site.hosting import Player, client_of, host
from tests.site.task_sets import make

pytestmark = pytest.mark.django_db(transaction=True)
AIRLINE = registry.get("airline", "2025")
SOLVER = Solver(AIRLINE.tasks.values())
ONE = ("--domain=airline", "--edition=2025", "--task-ids", "14")


@pytest.fixture
def provider():
    with Provider(SOLVER) as provider:
        yield provider


@pytest.fixture
def grant(admin_client, provider):
    prices = {"input_price": 1, "output_price": 2}
    user = Endpoint.objects.create(name="user", litellm_name="openai/user", base_url=provider.url, **prices)

    def grant(hosted, **fields):
        address = f"/admin/leaderboard/hostedrun/{hosted.pk}/grant/"
        offered = admin_client.get(address).context["form"]
        fields = {name: offered[name].initial for name in offered.fields if offered[name].initial} | fields
        fields |= {"user_model": user.pk, "budget": 5}
        page = admin_client.post(address, fields).text
        confirmation = re.search(r'name="confirm" value="(\w+)"', page)
        assert confirmation, re.findall(r'class="error.*', page)
        assert HostedRun.objects.get(pk=hosted.pk).job is None
        for _ in range(2):
            admin_client.post(address, fields | {"confirm": confirmation[1]})
        assert Job.objects.filter(run__owner=hosted.owner, run__model_name=hosted.agent_name).count() == 1
        return HostedRun.objects.get(pk=hosted.pk)

    return grant


def ask(client, board, **fields):
    fields = {"board": board, "mode": "default", "trials": 1, "agent_name": "Scripted <scaffold>"} | fields
    page = client.post("/hosted/", fields)
    return HostedRun.objects.first() if page.status_code == 302 else page.context["form"].errors.as_text()


def test_a_request_spends_nothing_and_can_be_withdrawn_or_declined(admin_client, provider):
    ada, bob = client_of("ada"), client_of("bob")
    first, second = ask(ada, "airline/2025/base", notes="<b>Please</b>"), ask(ada, "telecom/2025/test")
    assert (Job.objects.count(), Run.objects.count(), second.split) == (0, 0, "test")
    assert "needs tasks with a ticket" in ask(ada, "airline/2025/base", mode="no-user")
    assert "valid choice" in ask(ada, "airline/2025/nonsense") + ask(ada, "claim/1")
    assert "no key or address" in ask(ada, "new", agent_name="https://example.org/agent")
    queue = admin_client.get("/review/").text
    assert ("&lt;b&gt;Please" in queue, "<scaffold>" in queue, queue.count("Estimate and grant")) == (True, False, 2)
    assert ada.get(f"/admin/leaderboard/hostedrun/{first.pk}/grant/").status_code == 302
    assert [each.post(f"/hosted/{first.pk}/decline/").status_code for each in (ada, bob)] == [403, 404]
    assert [each.post(f"/hosted/{first.pk}/withdraw/").status_code for each in (admin_client, bob)] == [403, 404]
    assert "Give its owner a reason" in admin_client.post(f"/hosted/{first.pk}/decline/", follow=True).text
    admin_client.post(f"/hosted/{first.pk}/decline/", {"reason": "No budget this month."})
    ada.post(f"/hosted/{second.pk}/withdraw/")
    assert "No budget this month." in ada.get("/hosted/").text
    assert "No budget" not in bob.get("/hosted/").text
    assert "request is withdrawn" in admin_client.get(f"/admin/leaderboard/hostedrun/{second.pk}/grant/").text
    assert "Nothing waits" in admin_client.get("/review/").text
    assert [isinstance(ask(ada, "new"), HostedRun) for _ in range(11)] == [True] * 10 + [False]


def test_a_private_set_is_swapped_for_a_new_one_unless_staff_choose_it_knowing_who_has_played(grant, admin_client):
    asked = make(admin_client, "seed", count=2)
    hosted = grant(ask(client_of("ada"), "telecom/2025/own"))
    fresh = hosted.task_set
    assert (fresh.is_private, fresh.task_count, fresh.digest == asked.digest) == (True, 2, False)
    assert (hosted.run.task_set, hosted.split, TaskSet.objects.count()) == (fresh, fresh.slug, 2)
    assert set(hosted.job.plays.values_list("task_key", flat=True)) == {task.id for task in fresh.for_audit().tasks}

    second = ask(client_of("bob"), "telecom/2025/own")
    address = f"/admin/leaderboard/hostedrun/{second.pk}/grant/"
    assert "No outside agent has played it." in admin_client.get(address).text
    assert grant(second, tasks="asked").task_set == asked
    third = ask(client_of("cy"), "telecom/2025/own")
    assert "open to bob (1 run)" in admin_client.get(f"/admin/leaderboard/hostedrun/{third.pk}/grant/").text


def test_a_granted_run_decides_the_claim_that_it_backs(grant, admin_user, admin_client):
    ada = client_of("ada")
    stated = {"domain": "airline", "edition": "2025", "split": "test", "agent": "custom", "figures": {"1": "95"}}
    proposer = ask(ada, "new").owner
    claim = Claim.objects.create(
        model_name="Scaffold", organisation="Acme", proposer=proposer, state="approved", **stated
    )
    assert "valid choice" in ask(client_of("bob"), f"claim/{claim.pk}")
    player = Player(grant(ask(ada, f"claim/{claim.pk}", agent_name="Scaffold")), ada)
    player.play(1, SOLVER)
    second, ending = ask(ada, f"claim/{claim.pk}"), f"/hosted/{player.hosted.pk}/give-up/"
    cautions = admin_client.get(f"/admin/leaderboard/hostedrun/{second.pk}/grant/").text
    assert "ada is not known to speak for Acme" in cautions
    assert "has 1 hosted run that began and gave no score" in cautions
    # A player who leaves a bad run held for ever does not escape its verdict.
    control.pause(player.hosted.job)
    assert ending in admin_client.get(reverse("steer-job", args=[player.hosted.job_id, "cancel"])).text
    assert [each.post(ending).status_code for each in (client_of("bob"), admin_client)] == [404, 302]
    player.work()
    assert player.run.breakdowns.causes == {"forfeited": 19}
    assert "the run expired" in player.run.trials.last().explanation
    assert (player.run.split, player.run.pass_k) == ("test", {"1": 0.05})
    assert assess_one(claim.pk, admin_user).verdict == "contradicted"


def test_its_player_publishes_it_once_it_is_over_unless_staff_took_it_down(provider, admin_client, client):
    player = host(provider, *ONE, "--agent-llm=Scripted scaffold")
    page, publish = player.run.get_absolute_url(), f"/hosted/{player.hosted.pk}/publish/"
    assert f"tauboard play http://testserver{page}" in player.client.get(page).text
    assert "tauboard play" not in admin_client.get(page).text
    assert "Only a run that is over" in player.client.post(publish, follow=True).text
    player.play_all(SOLVER)
    assert (client.get(page).status_code, client_of("bob").post(publish).status_code) == (404, 404)
    player.client.post(publish)
    assert client.get(f"/api/v1{page}").json()["witnessed"] is True
    assert player.run.name == "Scripted scaffold"
    admin_client.post("/admin/leaderboard/run/", {"action": "unpublish", "_selected_action": player.run.pk})
    assert "only they can publish it" in player.client.post(publish, follow=True).text
    assert not player.run.is_public
    admin_client.post("/admin/leaderboard/run/", {"action": "publish", "_selected_action": player.run.pk})
    player.client.post(f"/hosted/{player.hosted.pk}/unpublish/"), player.client.post(publish)
    assert "witnessed, 1 start" in client.get(player.run.trials.get().get_absolute_url()).text


def test_a_makers_model_lends_its_name_to_a_run_only_with_a_caution_and_never_its_maker(provider, admin_client):
    made("approved", model_name="Scripted Quill", organisation="Quill Labs")
    ada = client_of("ada")
    address = "/admin/leaderboard/hostedrun/{}/grant/"
    asked = ask(ada, "new", agent_name="scripted-quill", organisation="quill labs")
    page = admin_client.get(address.format(asked.pk)).text
    assert ("that of Scripted Quill by Quill Labs" in page, "not known to speak for Quill Labs" in page) == (True, True)
    Organisation.objects.get(name="Quill Labs").members.add(asked.owner)
    assert "Before you grant it" not in admin_client.get(address.format(asked.pk)).text
    run = host(provider, *ONE, "--agent-llm=Scripted Quill", "--publish", player="bob").run
    assert (run.model.organisation.name, run.maker) == ("Quill Labs", "")
    assert "Agent&#x27;s name" in ada.get(run.get_absolute_url()).text


def test_a_start_stays_counted_when_its_run_its_set_and_its_account_are_deleted(provider, admin_client):
    def delete(path):
        assert admin_client.post(f"/admin/{path}/delete/", {"post": "yes"}).status_code == 302

    task_set = make(admin_client, "seed", count=2)
    player = host(provider, "--task-set=own", "--user=dummy_user")
    player.answer(1)
    player.client.post(f"/hosted/{player.hosted.pk}/give-up/"), player.work()
    ask(player.client, "telecom/2025/own")
    delete(f"leaderboard/run/{player.run.pk}"), delete(f"leaderboard/taskset/{task_set.pk}")
    assert "Its task set was deleted." in player.client.get("/hosted/").text
    delete(f"auth/user/{player.hosted.owner_id}")
    assert HostedRun.objects.started().get().board == "telecom · 2025 · own · no-user"


def test_the_command_stores_no_key_and_refuses_what_cannot_be_hosted(provider, monkeypatch):
    monkeypatch.setenv("SIMULATOR_API_KEY", "scripted-key-1")
    for key, variable in (("scripted-key-1", "SIMULATOR_API_KEY"), ("scripted-key-2", "")):
        arguments = json.dumps({"api_base": provider.url, "api_key": key})
        player = host(provider, *ONE, f"--user-llm-args={arguments}")
        player.answer(1)
        assert (player.hosted.job.specs["user"].key_variable, key in str(Job.objects.values())) == (variable, False)
    assert provider.keys == {"scripted-key-1", "none"}
    refused = {
        "--agent=llm_agent_gt": "player's own agent",
        "--agent=os:system": "imports no agent",
        "--for=nobody": "no account nobody",
        "--claim=7": "no claim 7",
        "--user-endpoint=none": "no endpoint named none",
        '--user-llm-args={"extra_headers": {"Authorization": "x"}}': "cannot be stored",
        "--save-to=run.json": "export_results",
    }
    for flag, reason in refused.items():
        with pytest.raises(CommandError, match=reason):
            host(provider, *ONE, flag)
    with pytest.raises(CommandError, match="is hosted"):
        call_command("run_benchmark", f"--resume={player.run.pk}", stdout=StringIO())
    assert Run.objects.count() == 2


def test_no_tool_that_runs_commands_is_hosted(monkeypatch):
    plan = RunPlan(domain_name="airline", edition="2025")
    check_hostable(plan)
    monkeypatch.setitem(AIRLINE.agent_tools.tools, "shell", None)
    with pytest.raises(SpecError, match="runs commands, and this has shell"):
        check_hostable(plan)
