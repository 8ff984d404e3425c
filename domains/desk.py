"""What the airline's and the shop's service desks have in common."""

from domains.calculator import calculate
from domains.state import Record
from domains.toolkit import ToolError, Toolkit, generic


class DeskTools(Toolkit):
    def refuse(self, template: str, *values: object) -> ToolError:
        return ToolError(template.format(*values))

    def require(self, table: str, key: str, missing: str) -> Record:
        record = self.db.get(table, key)
        if record is None:
            raise self.refuse(missing, key)
        return record

    @generic
    def calculate(self, expression: str) -> str:
        return calculate(expression, self.refuse)

    @generic
    def transfer_to_human_agents(self, summary: str) -> str:
        return "Transfer successful"
