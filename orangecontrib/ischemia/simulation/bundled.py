"""The simulated study that comes with the add-on: ``simulate(per_zone=50, seed=0)``, stored as a CSV file."""

from pathlib import Path

import pandas as pd
from Orange.data import Table

from ..anatomy.electrodes import HUNDRED_SITES, make_electrode_variable
from ..study.schema import ZONE
from .options import LESION_TYPES
from .table import LESION_SIZE, LESION_TYPE, make_simulated_study

BUNDLED_PATH = Path(__file__).with_name("torso.csv")


def bundled_study() -> Table:
    """Return 1,700 simulated beats of the standard torso at 100 electrodes: 850 healthy, 50 per zone."""
    frame = pd.read_csv(BUNDLED_PATH)
    return make_simulated_study(
        frame[list(HUNDRED_SITES)].to_numpy(float),
        [make_electrode_variable(name, site) for name, site in HUNDRED_SITES.items()],
        frame[ZONE].fillna(0).to_numpy(),
        frame[LESION_TYPE].map({name: index for index, name in enumerate(LESION_TYPES)}).to_numpy(float),
        frame[LESION_SIZE].to_numpy(float),
    )
