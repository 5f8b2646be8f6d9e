"""The state of a study's human review, derived from its ledger and the saved answers.

The same derivation records the answers when a stage is unmasked. Until then they can be revised, and
reviewers do not need the study's lock.
"""

from collections.abc import Callable
from functools import cached_property

from wmtpub.bundle.ledger import Ledger
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.model import record_types
from wmtpub.model.enums import Stage
from wmtpub.review.adjudicator_licensing import AdjudicatorLicences, license_adjudicators
from wmtpub.review.labelling import LabelledPatch, build_labelled_patches
from wmtpub.review.licensing_cases import (
    LICENSING_SET_NAMES,
    LicensingPatch,
    LicensingSetName,
    read_licensing_patches,
)
from wmtpub.review.provisional_ledger import ProvisionalLedger
from wmtpub.review.stage_review import StageReview
from wmtpub.review.work_items import ReviewWorkItem
from wmtpub.study.config import Study
from wmtpub.study.privacy import AliasRegistry
from wmtpub.study.review_settings import ReviewSettings
from wmtpub.study.stages import StepAction, determine_next_ledger_step

type PatchReader = Callable[[ReviewSettings, tuple[LicensingSetName, ...]], list[LicensingPatch]]


def _find_stage_under_review(study: Study, tournament: Tournament) -> Stage | None:
    if not tournament.records or not study.is_live:
        return None
    step = determine_next_ledger_step(tournament)
    return step.stage if step.action == StepAction.REVIEW and step.stage else None


class ReviewState:
    """The work items of a study, its adjudicators' licences, and the `stage` under review, if any.

    Args:
        settings: The study's review settings.
        tournament: The study's committed records.
        ledger: The ledger for the records of the saved answers. The default is a copy of `tournament`.
        aliases: The registry for the aliases of new reviewers. The default is a copy of the study's registry.
        read_patches: The function that reads the licensing patches, which may cache them.
    """

    def __init__(
        self,
        settings: ReviewSettings,
        tournament: Tournament,
        ledger: Ledger | None = None,
        aliases: AliasRegistry | None = None,
        read_patches: PatchReader = read_licensing_patches,
    ) -> None:
        self.settings = settings
        self._read_patches = read_patches
        self.provisional_ledger = ProvisionalLedger(
            settings,
            tournament,
            ledger or Ledger(tournament.records),
            aliases or AliasRegistry(settings.study),
        )
        self.stage = _find_stage_under_review(settings.study, tournament)
        self.licences = AdjudicatorLicences()
        self.work_items: list[ReviewWorkItem] = []

        if holdouts := tournament.get_records(record_types.HOLDOUT):
            self.licences = license_adjudicators(self.provisional_ledger, holdouts[0])
            self.work_items += self.licences.work_items
        elif settings.is_judge_review_enabled:
            for patch in self.labelled_patches:
                self.work_items += patch.work_items
        if self.stage:
            stage_review = StageReview(self.provisional_ledger, self.stage, self.licences.licensed_judges)
            self.work_items += stage_review.apply_answers()

    @property
    def tournament(self) -> Tournament:
        """The study's records, including those of the saved answers."""
        return self.provisional_ledger.tournament

    @cached_property
    def labelled_patches(self) -> list[LabelledPatch]:
        """The patches of the calibration set and the holdout, with their labels."""
        return self.load_labelled_patches(LICENSING_SET_NAMES)

    def load_labelled_patches(self, set_names: tuple[LicensingSetName, ...]) -> list[LabelledPatch]:
        """Read the patches of the sets `set_names`, with their labels."""
        licensing_patches = self._read_patches(self.settings, set_names)
        return build_labelled_patches(self.settings, self.provisional_ledger.answer_index, licensing_patches)
