import numpy as np
import pytest

from orangecontrib.ischemia import simulate
from orangecontrib.ischemia.anatomy import ventricle
from orangecontrib.ischemia.anatomy.segments import ARTERIES
from orangecontrib.ischemia.simulation.occlusion import ARTERY_NAMES, draw_occlusion


def draw_segment_involvement(artery, count=300):
    rng = np.random.default_rng(0)
    return np.array([draw_occlusion(artery, rng).compute_segment_involvement() for _ in range(count)])


def test_levels_and_angles_invert_the_walls_parametrisation():
    rng = np.random.default_rng(0)
    level = rng.uniform(0.01, 1, 50)
    angle = rng.uniform(-3, 3, 50)
    points = ventricle.MID_WALL * ventricle.compute_directions(level, angle)
    np.testing.assert_allclose(ventricle.compute_level_and_angle(points), (level, angle), atol=1e-6)


def test_each_segment_is_most_involved_by_its_artery_in_the_aha_model():
    mean_involvement = [draw_segment_involvement(artery).mean(axis=0) for artery in ARTERY_NAMES]
    main_arteries = np.take(ARTERY_NAMES, np.argmax(mean_involvement, axis=0))
    for artery, segments in ARTERIES.items():
        assert set(main_arteries[np.subtract(segments, 1)]) == {artery}


def test_the_territory_varies_with_the_site_and_with_dominance():
    basal_anterior = draw_segment_involvement("LAD")[:, 0]
    assert basal_anterior.min() < 0.05 and basal_anterior.max() > 0.7
    reaches_inferior_septum = draw_segment_involvement("LCX")[:, 2] > 0.3
    assert reaches_inferior_septum.mean() == pytest.approx(0.1, abs=0.05)


@pytest.mark.parametrize(
    ("artery", "raised", "lowered"),
    [("LAD", ("V2", "V3", "V4"), "III"), ("RCA", ("II", "III", "aVF"), "aVL"), ("LCX", ("V6",), "V2")],
)
def test_an_occlusion_changes_the_leads_that_clinicians_expect(artery, raised, lowered):
    study = simulate(10, occlusions=True, layout="12-lead")
    is_occluded = study.get_column("ARTERY") == study.domain["ARTERY"].to_val(artery)
    change = study.X[is_occluded].mean(axis=0) - study.X[study.Y == 0].mean(axis=0)
    assert min(change[study.domain.index(lead)] for lead in raised) > 50
    assert change[study.domain.index(lowered)] < -20
