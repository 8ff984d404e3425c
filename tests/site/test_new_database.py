"""A new site's tables come straight from the models, and are those that the migrations would have made."""

import pytest

from tests.processes import Site

DESCRIBE = """
from django.db import connection
with connection.cursor() as cursor:
    inspect = connection.introspection
    for table in inspect.table_names():
        columns = [(each.name, each.type_code, each.null_ok) for each in inspect.get_table_description(cursor, table)]
        rules = inspect.get_constraints(cursor, table).values()
        kinds = ('columns', 'primary_key', 'unique', 'foreign_key', 'check', 'index')
        cursor.execute(f'SELECT COUNT(*) FROM {table}')
        print(table, cursor.fetchone(), sorted(columns), sorted(str([each[kind] for kind in kinds]) for each in rules))
"""


@pytest.mark.database
def test_a_new_database_is_the_same_as_a_migrated_one(tmp_path):
    with Site(tmp_path / "new", from_scratch=True) as new, Site(tmp_path / "migrated", from_scratch=True) as migrated:
        migrated.run("migrate")
        described = new.shell(DESCRIBE)
        assert "leaderboard_play" in described
        assert described.splitlines() == migrated.shell(DESCRIBE).splitlines()
