"""Simulate the occlusion locator's training set, and score the locator on other virtual patients.

python training/simulated_occlusions.py

No real patient takes part. It takes about two minutes on one core.
"""

import numpy as np
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from orangecontrib.ischemia.anatomy.electrodes import TWELVE_LEAD_SITES
from orangecontrib.ischemia.interpretation.occlusion_locator import (
    TRAINING_SET_PATH,
    OcclusionLocator,
    OcclusionTrainingSet,
)
from orangecontrib.ischemia.simulation.options import DEFAULT_MISPLACEMENT, DEFAULT_NOISE
from orangecontrib.ischemia.simulation.patient import SimulatedPatient

TRAINING_SEED = 0
TEST_SEED = 1
TRAINING_PATIENT_COUNT = 60
TEST_PATIENT_COUNT = 20
OCCLUSIONS_PER_PATIENT = 30


def simulate_changes(seed: int, patient_count: int) -> OcclusionTrainingSet:
    changes = []
    resting_changes = []
    occlusions = []
    for index in range(patient_count):
        patient = SimulatedPatient(seed, index, is_standard=False)
        model = patient.solve_forward_model(TWELVE_LEAD_SITES, DEFAULT_MISPLACEMENT)
        patient_occlusions = patient.draw_occlusions(OCCLUSIONS_PER_PATIENT)
        effects = model.compute_occlusion_effects(patient_occlusions)
        healthy, occluded, baseline = np.split(
            patient.simulate_beats(model, effects, len(effects), DEFAULT_NOISE), 3
        )
        changes.append(occluded - baseline)
        resting_changes.append(healthy - baseline)
        occlusions += patient_occlusions
    return OcclusionTrainingSet(
        electrodes=np.array(list(TWELVE_LEAD_SITES)),
        changes=np.vstack(changes).round(),
        resting_changes=np.vstack(resting_changes).round(),
        arteries=np.array([occlusion.artery for occlusion in occlusions]),
        involved_segments=np.array(
            [occlusion.compute_segment_involvement() > 0.5 for occlusion in occlusions]
        ),
    )


def main() -> None:
    training_set = simulate_changes(TRAINING_SEED, TRAINING_PATIENT_COUNT)
    np.savez_compressed(TRAINING_SET_PATH, **vars(training_set))

    test_set = simulate_changes(TEST_SEED, TEST_PATIENT_COUNT)
    locator = OcclusionLocator(training_set, tuple(TWELVE_LEAD_SITES))
    arteries = np.take(locator.arteries, locator.predict_arteries(test_set.changes).argmax(axis=1))
    segment_aucs = roc_auc_score(
        test_set.involved_segments, locator.predict_segments(test_set.changes), average=None
    )
    print(f"On {TEST_PATIENT_COUNT} unseen virtual patients:")
    print(f"artery, balanced accuracy: {balanced_accuracy_score(test_set.arteries, arteries):.3f}")
    print(f"segments, mean AUC: {segment_aucs.mean():.3f}; lowest: {segment_aucs.min():.3f}")


if __name__ == "__main__":
    main()
