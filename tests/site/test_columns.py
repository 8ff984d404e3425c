"""A column is declared once, so the headings, the rows, the downloads and the sorts agree."""

import re

import pytest

from leaderboard.models import Run
from leaderboard.queries.runs.columns import BY_NAME, COLUMNS, TABLES
from leaderboard.templatetags import tables
from leaderboard.templatetags.markup import cell_macro
from tests.site.boards import rows, scripted_run
from tests.site.claiming import made

HOSTILE = '<img src="x">'


def widths(table):
    """Of each row, in columns."""
    lines = re.findall(r"<tr\b.*?</tr>", table, re.DOTALL)
    return [sum(int(span or 1) for span in re.findall(r'<t[hd]\b(?:[^>]*colspan="(\d+)")?', line)) for line in lines]


@pytest.fixture
def board(store):
    store(scripted_run(HOSTILE, 1, trials=2, user_model="sim"))
    store(scripted_run("second", 2, cost=0.5, user_model="sim"))
    store(scripted_run("Baseline: expected actions"), origin=Run.Origin.BASELINE)
    partial = scripted_run("partial")
    del partial["simulations"][0]
    partial["info"]["tauboard_labels"] = {"name": HOSTILE, "tags": {"note": HOSTILE}}
    store(partial)


def test_every_row_is_as_wide_as_its_headings_and_names_stay_text(board, client):
    made(model_name=HOSTILE, source=HOSTILE)
    first, second = Run.objects.order_by("pk").values_list("pk", flat=True)[:2]
    others = "/tasks/", "/breakdown/", "/claims/", f"/runs/{first}/", f"/compare/?a={first}&b={second}"
    for address in "/", "/?k=2", "/?q=nothing", "/cost/", "/reliability/", "/runs/", *others:
        page = client.get(address).text
        drawn = re.findall(r"<table\b.*?</table>", page, re.DOTALL)
        assert drawn, address
        for table in drawn:
            assert len(set(widths(table))) == 1, address
        assert HOSTILE not in page, address
    assert "&lt;img src" in client.get("/").text


def test_the_csv_and_the_json_give_every_declared_field(board, client):
    declared = [column.name for column in COLUMNS if column.field]
    header = client.get("/api/v1/runs/?format=csv").text.splitlines()[0].replace('"', "").split(",")
    assert "agent_cost" in declared
    assert list(rows("runs")[0])[-len(declared) :] == declared
    assert set(declared) <= {name.partition(".")[0] for name in header}


def test_every_column_that_a_table_names_has_a_heading_and_a_macro():
    for name in " ".join(TABLES.values()).split():
        assert BY_NAME[name].heading, name
        assert cell_macro("run_cells", BY_NAME[name].cell), name


def test_the_other_tables_download_the_columns_that_they_declare(store, client):
    first, second = (store(scripted_run("a", failing, name="telecom", split="small")) for failing in (1, 2))
    made()
    for domain in "airline", "retail", "telecom":
        store(scripted_run("a", 1, name=domain))
    downloads = {
        "overall": "boards/overall/?",
        "claims": "claims/?",
        "board_tasks": "boards/tasks/?",
        "run_tasks": f"runs/{first.pk}/tasks/?",
        "paired_tasks": f"compare/tasks/?a={first.pk}&b={second.pk}&",
        "groups": f"runs/{first.pk}/breakdown/?",
        "faults": f"runs/{first.pk}/faults/?",
        "group_changes": f"compare/groups/?a={first.pk}&b={second.pk}&",
        "causes": f"runs/{first.pk}/causes/?",
    }
    for name, table in tables.BY_NAME.items():
        declared = {column.name for column in table.columns if column.field}
        header = client.get(f"/api/v1/{downloads[name]}format=csv").text.splitlines()[0].replace('"', "").split(",")
        assert declared <= {each.partition(".")[0] for each in header}, name
        assert all(column.heading or column.spreads for column in table.on_page), name
