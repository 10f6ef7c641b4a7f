"""What is stated alike of draws and of runs."""

from dataclasses import replace

from bayesrule.data.table import Floats
from bayesrule.theory.sequential.operating import OperatingCharacteristic
from bayesrule.validation.intervals import Estimate

LEAST_CAUTION = 0.8  # standard errors by which the bounds allow for the rows having been lucky


def estimate(value: float, low: float, high: float) -> Estimate:
    return Estimate(value, min(low, value), max(high, value))


def within(found: OperatingCharacteristic, low: Floats, high: Floats) -> OperatingCharacteristic:
    alpha, beta = map(estimate, (found.alpha, found.beta), low, high)
    tolerance = max(max(rate - rate.low, rate.high - rate) for rate in (alpha, beta))
    return replace(found, alpha=alpha, beta=beta, tolerance=tolerance)
