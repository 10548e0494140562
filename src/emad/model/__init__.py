"""The paper's networks and losses, and the path of the shipped weights.

docs/paper.md leads from each of the paper's terms to the code.
"""

from pathlib import Path

SHIPPED = Path(__file__).parents[1] / "weights" / "small"
