"""Names were one model if they agreed without their folders, date and symbols. This splits what that merged.

It also takes back a name that the site had copied from one file of a submission onto a later file of another model.
"""

import hashlib
import re
import tomllib
from collections import defaultdict
from datetime import timedelta
from pathlib import Path
from typing import Any

import msgspec
from django.apps.registry import Apps
from django.db import migrations

from harness.claims.figures import in_order
from harness.results.model_names import model_key, short_name, spelling
from leaderboard.models.catalogue import alias_keys, slugs_for

BUILT_IN = Path(__file__).parents[1] / "data" / "claims.toml"
#: The files of one request are stored in one transaction.
ONE_REQUEST = timedelta(seconds=2)
_PATH = re.compile(r"(?:[\w.:@~-]*/)+([\w.:@+-]+)/?")
_HOST = re.compile(r"^(?:(?:us|eu|apac|global)\.)?(?:anthropic|amazon|meta|mistral|openai)\.")
_SUFFIX = re.compile(r"(?:[-@_](?:(20\d\d-?\d\d-?\d\d)|latest))?(?:-v\d:\d)?$")


def old_keys(name: str) -> list[str]:
    """The aliases that a name went by, closest first."""
    path = _PATH.fullmatch(name.strip())
    bare = _HOST.sub("", (path[1] if path else name.strip()).lower())
    key = re.sub(r"[\W_]+", "-", _SUFFIX.sub("", bare)).strip("-")[:200] or "unnamed"
    suffix = _SUFFIX.search(name.strip().lower().rstrip("/"))
    return [f"{key[:191]}-{suffix[1].replace('-', '')}", key] if suffix and suffix[1] else [key]


def rows(apps: Apps, model: str) -> Any:
    return apps.get_model("leaderboard", model).objects.order_by("pk")


def mark_curated(apps: Apps, built_in: list[str]) -> None:
    log = apps.get_model("admin", "LogEntry").objects.filter(content_type__model="languagemodel")
    edited = [int(pk) for pk in log.values_list("object_id", flat=True) if pk]
    rows(apps, "LanguageModel").filter(pk__in=edited).update(is_curated=True)
    rows(apps, "LanguageModel").filter(name__in=built_in).exclude(organisation=None).update(is_curated=True)


def take_back_filled_names(apps: Apps) -> set[int]:
    """Gives the runs whose name has changed."""
    renamed = set()
    for submission in rows(apps, "Submission"):
        held = [(upload, run) for upload in submission.uploads.order_by("pk") for run in upload.runs.all()]
        if not held:
            continue
        first = [run for upload, run in held if upload.created - held[0][0].created < ONE_REQUEST]
        for field, setting in (("model_name", "agent_llm"), ("user_model", "user_llm")):
            name = getattr(submission, field)
            recorded = {run.settings.get(setting, "")[:200] for _, run in held}
            # Where a later file names no model, nothing shows whether the sender meant the name for it too.
            if "" in recorded or {run.settings[setting][:200] for run in first} != {name}:
                continue
            submission.filled[field] = name if len(recorded) == 1 else ""
            setattr(submission, field, submission.filled[field])
            for _, run in held if field == "model_name" else []:
                if run.model_name == name != run.settings[setting][:200]:
                    rows(apps, "Run").filter(pk=run.pk).update(model_name=run.settings[setting][:200])
                    renamed.add(run.pk)
        submission.save(update_fields=["model_name", "user_model", "filled"])
    return renamed


def respell_simulators(apps: Apps) -> None:
    curated = rows(apps, "LanguageModel").filter(is_curated=True).values_list("name", flat=True)
    known = {model_key(name): name for name in curated}
    for run in rows(apps, "Run").exclude(simulator="").only("simulator", "settings"):
        recorded = run.settings.get("user_llm") or ""
        typed = rows(apps, "Submission").filter(uploads__runs=run).values_list("user_model", flat=True)
        name = next((each for each in [recorded, *typed] if each and old_keys(each)[-1] == run.simulator), None)
        # With no name behind it, the text is what staff or the operator gave.
        written = name or known.get(run.simulator, run.simulator)
        claims = rows(apps, "Claim").filter(submission__uploads__runs=run, simulator=run.simulator)
        claims.update(simulator=short_name(written)[:200])
        run.simulator, run.user_model = model_key(written), "" if written == recorded else written
        run.save(update_fields=["simulator", "user_model"])


def respell_alias(apps: Apps, alias: Any, names: list[str]) -> None:
    """Leaves an alias with one of the models whose names went by it: its namesake, or else the earliest."""
    model = alias.model
    if alias.key in old_keys(model.name) and (model.is_curated or not names):
        names = [model.name, *names]
    if not names:
        return
    names = sorted(names, key=lambda name: short_name(name) != model.name)
    keeper = min(names, key=lambda name: (model_key(name) != model_key(model.name), alias.key not in alias_keys(name)))
    # Staff gave a dated alias to set that snapshot apart.
    key = spelling(keeper) if alias.key != old_keys(keeper)[-1] else model_key(keeper)
    if not rows(apps, "ModelAlias").filter(key=key).exists():
        rows(apps, "ModelAlias").filter(pk=alias.pk).update(key=key)
    if not model.is_curated and alias.key == old_keys(model.name)[-1]:
        rows(apps, "LanguageModel").filter(pk=model.pk).update(name=short_name(keeper))


def model_named(apps: Apps, name: str) -> int:
    known = dict(rows(apps, "ModelAlias").filter(key__in=alias_keys(name)).values_list("key", "model"))
    if known:
        return int(next(known[key] for key in alias_keys(name) if key in known))
    slug = next(each for each in slugs_for(model_key(name)) if not rows(apps, "LanguageModel").filter(slug=each))
    model = rows(apps, "LanguageModel").create(slug=slug, name=short_name(name))
    return int(rows(apps, "ModelAlias").create(key=model_key(name), model=model).model_id)


def split_models(apps: Apps, built_in: list[str], renamed: set[int]) -> None:
    runs, claims = rows(apps, "Run"), rows(apps, "Claim")
    runs.filter(is_public=False).update(model=None)
    claims.exclude(state="approved").update(model=None)
    aliases = {alias.key: alias for alias in rows(apps, "ModelAlias").select_related("model")}
    names, matched = defaultdict(list), []
    for kind in runs, claims:
        for pk, name, model in kind.exclude(model=None).values_list("pk", "model_name", "model"):
            alias = next((aliases[key] for key in old_keys(name) if key in aliases), None)
            if kind is runs and pk in renamed:
                matched.append((kind, pk, name))
            # A model that no alias explains was chosen by staff, and stays.
            elif alias and alias.model_id == model:
                matched.append((kind, pk, name))
                names[alias.key].append(name)
    as_built_in = {spelling(name) for name in built_in}
    for key, alias in aliases.items():
        if not (alias.model.is_curated and key in as_built_in):
            respell_alias(apps, alias, names[key])
    for kind, pk, name in matched:
        kind.filter(pk=pk).update(model=model_named(apps, name))


def identity(claim: Any, keys: list[str]) -> str:
    setting = [claim.domain, claim.voice, claim.mode, claim.agent, claim.reasoning_effort]
    figures = [(k, float(figure)) for k, figure in in_order(claim.figures)]
    parts = [keys, claim.measurer, claim.date, claim.simulator, *setting, figures]
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()


def identify_claims(apps: Apps) -> None:
    """An imported claim's identity holds its aliases, and its file must still find it."""
    for claim in rows(apps, "Claim").exclude(identity=None):
        if claim.identity == identity(claim, old_keys(claim.model_name)):
            rows(apps, "Claim").filter(pk=claim.pk).update(identity=identity(claim, alias_keys(claim.model_name)))


def split(apps: Apps, schema_editor: object) -> None:
    makers = tomllib.loads(BUILT_IN.read_text(encoding="utf-8"))["models"]
    entries = [[entry] if isinstance(entry, str) else entry for entries in makers.values() for entry in entries]
    built_in = [name for entry in entries for name in entry]
    mark_curated(apps, built_in)
    respell_simulators(apps)
    split_models(apps, built_in, take_back_filled_names(apps))
    identify_claims(apps)


class Migration(migrations.Migration):
    dependencies = [("leaderboard", "0005_names_as_given"), ("admin", "0003_logentry_add_action_flag_choices")]
    operations = [migrations.RunPython(split, migrations.RunPython.noop)]
