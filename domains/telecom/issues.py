"""The three things that a customer calls about, the faults that can lie behind each, and the ids that name them."""

import re
from itertools import product
from typing import NamedTuple

from domains.telecom import faults
from domains.telecom.faults import Atom, PlannedCall, carrier, phone

#: Faults of which a task has at most one.
Group = tuple[Atom, ...]


class Issue(NamedTuple):
    name: str
    title: str
    #: Faults that belong to a more basic issue. They can add to a task, but never make one.
    background: tuple[Group, ...]
    own: tuple[Group, ...]
    #: The assertions of a task that can be solved, and of one that must be left as it is.
    solved: tuple[PlannedCall, ...]
    unsolved: tuple[PlannedCall, ...]

    @property
    def groups(self) -> tuple[Group, ...]:
        return self.background + self.own

    def combinations(self) -> list[tuple[Atom, ...]]:
        """Every set of faults that makes a task, in the official order: smallest first, and each sorted by name."""
        picks = product(*((*group, None) for group in self.groups))
        sets = (filter(None, pick) for pick in picks if any(pick[len(self.background) :]))
        return sorted((tuple(sorted(atoms, key=lambda atom: atom.name)) for atoms in sets), key=len)


_MOBILE_DATA = Issue(
    "mobile_data_issue",
    "Mobile data",
    background=((faults.AIRPLANE_MODE,),),
    own=(
        faults.ROAMING,
        (faults.DATA_OFF,),
        (faults.DATA_SAVER,),
        (faults.SLOW_NETWORK,),
        (faults.SLOW_VPN,),
        (faults.DATA_USED_UP,),
    ),
    solved=(
        phone("assert_mobile_data_status", expected_status=True),
        phone("assert_internet_speed", expected_speed=200, expected_desc="excellent"),
    ),
    unsolved=(
        phone("assert_mobile_data_status", expected_status=False),
        phone("assert_internet_speed", expected_speed=0, expected_desc=None),
    ),
)
_SERVICE = Issue(
    "service_issue",
    "No service",
    background=(),
    own=(
        (faults.AIRPLANE_MODE,),
        (faults.SIM_UNSEATED,),
        (faults.SIM_LOCKED,),
        (faults.APN_BROKEN,),
        faults.SUSPENSIONS,
    ),
    solved=(
        phone("assert_service_status", expected_status="connected"),
        carrier("assert_no_overdue_bill", overdue_bill_id=lambda who: who.overdue_bill_id),
    ),
    unsolved=(phone("assert_service_status", expected_status="no_service"),),
)
_MMS = Issue(
    "mms_issue",
    "MMS",
    background=(
        (faults.AIRPLANE_MODE,),
        (faults.SIM_UNSEATED,),
        (faults.DATA_OFF,),
        (faults.DATA_USED_UP,),
        faults.ROAMING,
    ),
    own=((faults.NO_MMS_NETWORK,), (faults.WIFI_CALLING,), (faults.NO_MMSC,), faults.PERMISSIONS),
    solved=(phone("assert_can_send_mms", expected_status=True),),
    unsolved=(phone("assert_can_send_mms", expected_status=False),),
)
ISSUES = {issue.name: issue for issue in (_MOBILE_DATA, _SERVICE, _MMS)}
PERSONAS = ("None", "Easy", "Hard")
_ATOMS = {name: {atom.name: atom for group in issue.groups for atom in group} for name, issue in ISSUES.items()}
_ID = re.compile(r"\[(\w+)\]([\w|]+)\[PERSONA:([^\]]+)\](?:\[VARIANT:(\w+)\])?")


class Recipe(NamedTuple):
    """What a task's id says. `variant` tells apart generated tasks that differ only in their customer."""

    issue: Issue
    atoms: tuple[Atom, ...]
    persona: str
    variant: str = ""

    @classmethod
    def parse(cls, task_id: str) -> "Recipe | None":
        """The recipe that a task's id names. None for an id in another form, or with an unknown issue or fault."""
        if not (match := _ID.match(task_id)) or match[1] not in ISSUES:
            return None
        known, names = _ATOMS[match[1]], dict.fromkeys(match[2].split("|"))
        if not names.keys() <= known.keys():
            return None
        return cls(ISSUES[match[1]], tuple(known[name] for name in names), match[3], match[4] or "")

    @property
    def id(self) -> str:
        variant = f"[VARIANT:{self.variant}]" if self.variant else ""
        return f"[{self.issue.name}]{'|'.join(atom.name for atom in self.atoms)}[PERSONA:{self.persona}]{variant}"

    @property
    def title(self) -> str:
        variant = f" ({self.variant})" if self.variant else ""
        return f"{self.issue.title}: {', '.join(atom.tag for atom in self.atoms)}{variant}"

    @property
    def problem(self) -> tuple[str, ...]:
        """What is wrong, whoever calls about it."""
        return self.issue.name, *(atom.name for atom in self.atoms)

    @property
    def abroad(self) -> bool:
        return any(atom in faults.ROAMING for atom in self.atoms)

    @property
    def fixable(self) -> bool:
        return all(atom.fix is not None for atom in self.atoms)
