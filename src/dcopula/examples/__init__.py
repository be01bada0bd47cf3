"""Generated data whose right answers are known, for the demo, the manual and your own trials.

Nothing is downloaded, and none of it was observed. The same seed gives the same values.
"""

from dcopula.examples.densities import density, density_correlation
from dcopula.examples.generated_climate import climate, climate_truth

__all__ = ["climate", "climate_truth", "density", "density_correlation"]
