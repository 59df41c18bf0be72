import numpy as np
from Orange.data import ContinuousVariable, Domain, StringVariable, Table

from orangecontrib.ischemia.anatomy.electrodes import HUNDRED_SITES, Site, make_electrode_variable
from orangecontrib.ischemia.anatomy.interpolation import interpolate_potentials
from orangecontrib.ischemia.study.electrode_values import ElectrodeColumns


def make_variables(*names):
    return [ContinuousVariable(name) for name in names]


def test_a_file_overrides_attributes_which_override_names():
    features = [
        make_electrode_variable("V1", Site(1, 1)),
        make_electrode_variable("V2", Site(2, 2)),
        *make_variables("v3", "other"),
    ]
    electrodes = ElectrodeColumns(features, {"v1": Site(5, 5)})
    assert electrodes.sites == {"V1": (5, 5), "V2": (2, 2), "v3": HUNDRED_SITES["V3"]}
    assert electrodes.located_by_name == ["v3"]


def test_numbered_columns_are_not_chest_leads():
    assert not ElectrodeColumns(make_variables(*(f"V{number}" for number in range(1, 30)))).sites


def test_scores_by_learner_take_an_electrodes_best_feature():
    domain = Domain(
        make_variables("Rank", "Chosen"), None, [StringVariable("Learner"), StringVariable("Feature")]
    )
    rows = [[1, 0.2, "SVM", "V1__a"], [2, 0.9, "SVM", "V1__b"], [3, np.nan, "SVM", "V2"], [1, 1, "RF", "V2"]]
    assert ElectrodeColumns(make_variables("V1__a", "V1__b", "V2")).extract_scores(
        Table.from_list(domain, rows)
    ) == {
        "Rank (SVM)": {"V1": 1, "V2": 3},
        "Rank (RF)": {"V2": 1},
        "Chosen (SVM)": {"V1": 0.9},
        "Chosen (RF)": {"V2": 1},
    }


def test_the_surface_recovers_a_smooth_field_all_round_and_invents_none_far_away():
    def compute_field(angle, height):
        return np.cos(np.radians(angle - 40)) + height / 20

    sites = np.array([*HUNDRED_SITES.values(), HUNDRED_SITES["V1"]], dtype=float)
    angles, heights = np.arange(0, 361, 10), np.array([-15, -5, 10, -29])
    surface = interpolate_potentials(sites, compute_field(*sites.T), angles, heights)
    np.testing.assert_allclose(surface[:3], compute_field(*np.meshgrid(angles, heights[:3])), atol=0.05)
    assert np.isnan(surface[3, 18])
