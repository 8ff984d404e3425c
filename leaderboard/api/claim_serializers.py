from typing import Any, get_args

from rest_framework import fields
from rest_framework.serializers import Serializer

from harness.claims.figures import share
from harness.claims.proof import Effect
from leaderboard.models import Claim
from leaderboard.queries.claims.checks import Code
from leaderboard.queries.claims.columns import CLAIMS, MeasureSerializer
from leaderboard.queries.claims.verdicts import Assessment
from leaderboard.queries.columns import serializer_of
from leaderboard.queries.site.addresses import address


class SettingDifferenceSerializer(Serializer[Any]):
    setting = fields.CharField()
    claimed = fields.CharField(allow_blank=True, help_text="Empty where it is not stated.")
    other = fields.CharField(allow_blank=True)


class EvidenceSerializer(MeasureSerializer):
    run = fields.IntegerField(source="run.pk", allow_null=True)
    gap = fields.FloatField(allow_null=True, help_text="Measured minus claimed. Null if they are not comparable.")
    interval = fields.ListField(child=fields.FloatField(), allow_null=True, help_text="Of a rerun's gap.")
    confidence = fields.FloatField(allow_null=True, help_text="Of the interval: 0.95, or 0.99 for an extended rerun.")
    effect = fields.ChoiceField([each for each in get_args(Effect) if each], allow_blank=True)
    reason = fields.CharField()
    differences = SettingDifferenceSerializer(many=True)


class ClaimCheckSerializer(Serializer[Any]):
    code = fields.ChoiceField(get_args(Code))
    message = fields.CharField()
    other = fields.IntegerField(source="other.pk", allow_null=True, help_text="The other claim that it is about.")


class ClaimSettingsSerializer(Serializer[Any]):
    """What is not stated is empty or null."""

    edition = fields.CharField(allow_blank=True)
    split = fields.CharField(allow_blank=True)
    mode = fields.CharField(allow_blank=True)
    voice = fields.BooleanField()
    agent = fields.ChoiceField(Claim.Agent.values, allow_blank=True)
    tasks = fields.IntegerField(allow_null=True)
    trials = fields.IntegerField(allow_null=True)
    simulator = fields.CharField(allow_blank=True)
    reasoning_effort = fields.CharField(allow_blank=True)
    retrieval = fields.CharField(allow_blank=True)


class ClaimGapSerializer(serializer_of(CLAIMS.columns)):  # type: ignore[misc]
    """A claim, beside what was measured."""


class ClaimSerializer(ClaimGapSerializer):
    state = fields.ChoiceField(Claim.State.values, source="claim.state")
    model_name = fields.CharField(source="claim.model_name", help_text="As the source writes it.")
    organisation = fields.CharField(source="claim.vendor", allow_blank=True)
    pass_k = fields.SerializerMethodField(help_text="From 0 to 1, by k.")
    figures = fields.DictField(source="claim.figures", child=fields.CharField(), help_text="In percent, as written.")
    measured_by = fields.ChoiceField(Claim.Party.values, source="claim.measured_by")
    source = fields.CharField(source="claim.source")
    source_url = fields.CharField(source="claim.source_url", allow_blank=True)
    transcripts_url = fields.CharField(
        source="claim.transcripts_url", allow_blank=True, help_text="The transcripts that its source lists."
    )
    date = fields.CharField(source="claim.when", allow_blank=True, help_text="A day, or only a month.")
    second_hand = fields.BooleanField(source="claim.second_hand")
    submission = fields.IntegerField(source="claim.submission_id", allow_null=True)
    settings = ClaimSettingsSerializer(source="claim")
    badge = fields.SerializerMethodField()
    checks = ClaimCheckSerializer(many=True)

    def get_pass_k(self, assessment: Assessment) -> dict[str, float]:
        return {k: share(figure) for k, figure in assessment.claim.figures.items()}

    def get_badge(self, assessment: Assessment) -> str:
        return address("claim-badge", assessment.claim.pk)


class ClaimDetailSerializer(ClaimSerializer):
    notes = fields.CharField(source="claim.notes", allow_blank=True)
    breakdowns = fields.DictField(source="claim.breakdowns", help_text="Figures by persona or issue, in percent.")
    evidence = EvidenceSerializer(many=True)
