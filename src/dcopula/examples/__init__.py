"""Generated data whose right answers are known, for the demo, the manual and your own trials.

Nothing is downloaded, and none of it was observed. The same seed gives the same values.
"""

from dcopula.examples.climates import climate, climate_truth
from dcopula.examples.densities import density, density_correlation

__all__ = ["climate", "climate_truth", "density", "density_correlation"]
