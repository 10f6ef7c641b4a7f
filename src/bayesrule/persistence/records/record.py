"""What a record is, and the fields that several share."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, field

from bayesrule.persistence.arguments import as_loss, by_name
from bayesrule.persistence.kinds import (
    ARGUMENT,
    TEXT,
    Kind,
    Unchecked,
    amounts,
    argument,
    if_set,
    names,
    record,
    sequence,
)


@dataclass(frozen=True)
class Record:
    """path: the class, which is imported only when a file holds it. A leading dot is our package.
    fields: the constructor's arguments.
    fitted: the attributes that fitting sets.
    agrees: whatever must hold between the fields that their named sizes cannot say.
    complete: restores what is not saved because it follows from the rest.
    """

    path: str
    fields: dict[str, Kind]
    fitted: dict[str, Kind] = field(default_factory=dict)
    agrees: Callable[[Unchecked], bool] = lambda _: True
    complete: Callable[[Unchecked], object] = lambda value: value

    def python_type(self) -> type:
        module, _, name = self.path.rpartition(".")
        return getattr(importlib.import_module(module, "bayesrule"), name)


def arguments(listing: str) -> dict[str, Kind]:
    return dict.fromkeys(listing.split(), ARGUMENT)


DENSITIES = (
    "Categorical Gaussian Independent MaxEntropy Mixture NeighborDensity NetworkDensity Parzen"
)
CLASSIFIERS = (
    "AutoClassifier BayesClassifier BoostedTrees CostTree Forest NeighborsClassifier "
    "NetworkClassifier ScoreClassifier SymmetricTrees KernelDiscriminant"
)
RULES = "LikelihoodRatio Minimax MinimumRisk NeymanPearson SequentialClassifier"
STATISTICS = "FamilyTallies FewRows IndicatorMoments LevelCounts Moments PairMoments PartStatistics"
MODELS = f"{DENSITIES} {CLASSIFIERS} {RULES} BayesianNetwork CUSUM NoveltyDetector SPRT".split()
LOSS = argument(as_loss)
PRIORS = argument(by_name)
GIVEN_CLASSIFIER = record(f"{CLASSIFIERS} {RULES} FrozenEstimator", fitted=False)
FINGERPRINT = record("Fingerprint")
ESTIMATOR = {
    "schema": record("Schema", "columns"),
    "classes": names("classes"),
    "class_counts": amounts("classes"),
    "class_order": if_set(sequence(ARGUMENT, "classes")).added(None),
    "notices": sequence(TEXT),
}
