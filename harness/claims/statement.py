import datetime
from typing import Literal

from msgspec import Struct

from harness.claims.figures import Figures


class Statement(Struct, kw_only=True, forbid_unknown_fields=True):
    """What one source says of one model on one domain. Whatever it does not state is empty."""

    model_name: str
    #: Who makes the model.
    organisation: str = ""
    domain: str
    figures: Figures
    #: Its source holds figures as numbers, so a whole one has lost the zero of 98.0.
    drops_zeros: bool = False
    #: Figures on parts of the tasks, by what divides them and then by part.
    breakdowns: dict[str, dict[str, Figures]] = {}
    measured_by: Literal["vendor", "independent"]
    measurer: str = ""
    source: str
    source_url: str = ""
    #: The transcripts that the source lists for this figure.
    transcripts_url: str = ""
    date: datetime.date | None = None
    month_only: bool = False
    #: The source repeats an independent figure that was first published elsewhere.
    second_hand: bool = False
    edition: str = ""
    split: str = ""
    mode: str = ""
    voice: bool = False
    agent: str = ""
    trials: int | None = None
    simulator: str = ""
    reasoning_effort: str = ""
    retrieval: str = ""
    notes: str = ""
