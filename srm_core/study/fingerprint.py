"""A short name for a study's pool and rows."""

import hashlib

import numpy as np

from srm_core.study.study import Study


def fingerprint(study: Study) -> str:
    """Tell pools apart. Their names cannot: every even pool has a Generalist A."""
    content = np.ascontiguousarray(study.true_class_probabilities, dtype="<f4")
    return hashlib.sha256(content.tobytes()).hexdigest()[:16]
