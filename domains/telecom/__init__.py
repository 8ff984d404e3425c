"""Technical support for a mobile carrier. The agent has the carrier's records, and the customer has the phone."""

from domains.telecom.domain import Telecom, TelecomWorkflow

MANUAL = Telecom("2025")
WORKFLOW = TelecomWorkflow(MANUAL)
