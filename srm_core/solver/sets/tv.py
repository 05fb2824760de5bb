"""D(q) = ½ Σ |q − p|: the share of the mass that has moved."""

import numpy as np

from srm_core.arrays import Vector
from srm_core.solver.sets.base import PolyhedralSet, Polytope


class TotalVariation(PolyhedralSet):
    title = "Total variation"
    help = "Moves mass from the easiest environments straight to the hardest."

    def divergence(self, mixture: Vector) -> float:
        return float(np.abs(mixture - self.centre).sum() / 2)

    def worst_case(self, risks: Vector, lam: float) -> tuple[Vector, float]:
        mixture = np.where(risks.max() - risks > lam, 0.0, self.centre)
        moved = float((self.centre - mixture).sum())
        mixture[risks.argmax()] += moved
        return mixture, moved

    def polytope(self) -> Polytope:
        """The variables are what each environment keeps, gives up and receives."""
        count, has_mass = len(self.centre), self.centre > 0
        prior, owners = self.centre[has_mass], np.eye(count)[:, has_mass]
        lengths, each = [len(prior), len(prior), count], np.eye(len(prior))
        splits = np.hstack([each, each, np.zeros((len(prior), count))])  # kept + given up = p
        return Polytope(
            mass=np.hstack([owners, 0 * owners, np.eye(count)]),
            constraints=np.vstack([splits, np.repeat([0.0, 1.0, -1.0], lengths)]),
            cost=np.repeat([0.0, 0.0, 1.0], lengths),
            idle=np.concatenate([prior, np.zeros(len(prior) + count)]),
            inner=np.concatenate([prior, prior, np.full(count, 1 / count)]) / 2,
            most_cost=1.0,
        )
