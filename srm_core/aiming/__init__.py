"""Aim an ensemble at the place where it will run. This extends the SRM paper."""

from srm_core.aiming.plan import Plan
from srm_core.aiming.recommending import recommend

__all__ = ["Plan", "recommend"]
