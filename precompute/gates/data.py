"""What goes to and comes from the process that trains gates. Nothing here needs torch."""

from collections.abc import Mapping
from dataclasses import dataclass

from srm_core.arrays import Array, Mask, Matrix


@dataclass(frozen=True)
class GateData:
    """All that a gate may learn from. Confidence is an expert's probability of the true class."""

    inputs: Matrix
    confidence: Matrix  # (rows, experts)
    in_bag: Mask
    validation_inputs: Matrix
    validation_confidence: Matrix


@dataclass(frozen=True)
class GateOutputs:
    """One seed's gates, applied."""

    weights: Mapping[str, Array]  # (gates, rows, experts) for each named set of rows
    mean_weights: Array  # (gates, clusters, experts)
    curves: Array
    kept_epochs: Array
