"""Elo ratings from game results: the Bradley-Terry model with a Gaussian prior."""

import math
from statistics import NormalDist

import numpy as np

from hbot.evaluation.estimates import CONFIDENCE, Estimate

MEAN_RATING = 1500
ELO_PER_LOGIT = 400 / math.log(10)
PRIOR_STANDARD_DEVIATION = 500  # In Elo. It keeps the rating of an undefeated player finite.


def estimate_ratings(points: np.ndarray) -> list[Estimate]:
    """Return each player's most probable rating, with the interval of the Laplace approximation.

    points[i, j] is the number of i's wins against j, plus half of their ties. The mean is `MEAN_RATING`.
    """
    from scipy import optimize, special

    player_count, game_counts = len(points), points + points.T
    prior_precision = (ELO_PER_LOGIT / PRIOR_STANDARD_DEVIATION) ** 2

    def compute_loss(logits: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the negative log posterior and its gradient."""
        differences = logits[:, None] - logits
        loss = prior_precision * (logits @ logits) / 2 - (points * special.log_expit(differences)).sum()
        return loss, prior_precision * logits + (game_counts * special.expit(differences) - points).sum(1)

    def compute_hessian(logits: np.ndarray) -> np.ndarray:
        probabilities = special.expit(logits[:, None] - logits)
        information = game_counts * probabilities * probabilities.T
        return np.diag(information.sum(1) + prior_precision) - information

    logits = optimize.minimize(
        compute_loss, np.zeros(player_count), method="trust-exact", jac=True, hess=compute_hessian
    ).x
    centering = np.eye(player_count) - 1 / player_count  # Games determine only the differences.
    variances = np.diag(centering @ np.linalg.inv(compute_hessian(logits)) @ centering)
    margins = NormalDist().inv_cdf((1 + CONFIDENCE) / 2) * ELO_PER_LOGIT * np.sqrt(variances)
    ratings = MEAN_RATING + ELO_PER_LOGIT * centering @ logits
    return [
        Estimate(rating, (rating - margin, rating + margin))
        for rating, margin in zip(ratings.tolist(), margins.tolist(), strict=True)
    ]
