"""Questionnaires: from a row of answers per participant to covariates."""

from foreplan.data.questionnaires.bis15 import score_bis15
from foreplan.data.questionnaires.debriefing import score_debriefing
from foreplan.data.questionnaires.holt_laury import score_holt_laury

__all__ = ["score_bis15", "score_debriefing", "score_holt_laury"]
