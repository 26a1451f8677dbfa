"""H2O as a policy of one's own: `./run eval --policy docs/examples/h2o_policy.py,h2o`."""

import numpy as np


def h2o(total_attention: np.ndarray, budget: int) -> np.ndarray:
    """Keep the newest half of the budget, and the tokens with the most attention so far."""
    scores = total_attention
    scores[len(scores) - budget // 2 :] = np.inf
    return scores
