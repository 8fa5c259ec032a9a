# SHIM
from fastes.methods.ets.candidate_models import CandidateModels as Specification  # noqa
from fastes.methods.ets.candidate_models import list_candidates as specify  # noqa
