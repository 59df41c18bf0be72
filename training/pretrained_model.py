"""Train the pretrained model on PTB-XL's folds 1 to 8, and calibrate it on fold 9. Fold 10 is not used.

python training/pretrained_model.py PTBXL_DIRECTORY [--cache DIRECTORY]

It needs the extra ``training`` and the 500 Hz records. The seeds are fixed, but rounding differs between
processors, so another machine gives slightly different weights.
"""

import argparse
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
from ptbxl import TRAINING_FOLDS, VALIDATION_FOLD, make_condition_labels, measure_records, read_database
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from orangecontrib.ischemia.interpretation import network
from orangecontrib.ischemia.interpretation.pretrained import (
    CONDITIONS,
    OUTPUTS,
    WEIGHTS_PATH,
    PretrainedModel,
)
from orangecontrib.ischemia.metrics.platt import fit_platt_scaling

# The architecture and these settings were chosen on fold 9.
NETWORK_COUNT = 2
FILTER_COUNT = 8
ENCODING_SIZE = 96
HIDDEN_SIZE = 256
EPOCH_COUNT = 40
BATCH_SIZE = 128
LEARNING_RATE = 4e-3
WARMUP_STEPS = 200
WEIGHT_DECAY = 0.1
DROPOUT_RATE = 0.2
# Each SCP-ECG statement that this many training records have is an auxiliary output, with weight 1.
MIN_STATEMENT_COUNT = 20
INFARCTION_LOSS_WEIGHT = 4.0
CONDITION_LOSS_WEIGHT = 2.0

# Augmentation. Half of the beats keep all electrodes, and the others keep a random fraction.
ALL_ELECTRODES_PROBABILITY = 0.5
MIN_KEPT_FRACTION = 0.25
LOG_GAIN_SD = 0.12
OFFSET_SD_UV = 6.0
LOG_STRETCH_SD = 0.04
SHIFT_SD_MS = 6.0


def initialize_parameters(key: jax.Array, prevalences: np.ndarray) -> dict[str, jax.Array]:
    layer_shapes = {
        "convolution": (network.KERNEL_SIZE, FILTER_COUNT),
        "encoder1": (len(network.KERNEL_INDICES) * FILTER_COUNT, ENCODING_SIZE),
        "encoder2": (ENCODING_SIZE, ENCODING_SIZE),
        "hidden1": (2 * ENCODING_SIZE + len(network.ELECTRODES), HIDDEN_SIZE),
        "hidden2": (HIDDEN_SIZE, HIDDEN_SIZE),
        "output": (HIDDEN_SIZE, len(prevalences)),
    }
    embedding_key, *layer_keys = jax.random.split(key, 1 + len(layer_shapes))
    lead_shape = (len(network.LEAD_WEIGHTS), ENCODING_SIZE)
    parameters = {
        "lead_embeddings": 0.3 * jax.random.normal(embedding_key, lead_shape),
        "lead_gains": jnp.ones(lead_shape),
    }
    for layer_key, (name, shape) in zip(layer_keys, layer_shapes.items(), strict=True):
        parameters[f"{name}_weights"] = jax.nn.initializers.lecun_normal()(layer_key, shape)
        parameters[f"{name}_biases"] = jnp.zeros(shape[1])
    return parameters | {"output_biases": jnp.log(jnp.asarray(prevalences))}


def compute_training_logits(
    parameters: dict, key: jax.Array, beats: jax.Array, is_present: jax.Array
) -> jax.Array:
    """Run the network on randomly altered beats, with random electrodes missing and with dropout."""
    keys = iter(jax.random.split(key, 10))
    column_shape = (len(beats), 1)
    kept_fraction = jnp.where(
        jax.random.bernoulli(next(keys), ALL_ELECTRODES_PROBABILITY, column_shape),
        1.0,
        jax.random.uniform(next(keys), column_shape, minval=MIN_KEPT_FRACTION),
    )
    is_present &= jax.random.bernoulli(next(keys), kept_fraction, is_present.shape)
    beats *= jnp.exp(LOG_GAIN_SD * jax.random.normal(next(keys), (*column_shape, 1)))
    beats += OFFSET_SD_UV * jax.random.normal(next(keys), (*is_present.shape, 1))
    times = network.INPUT_TIMES_MS * jnp.exp(LOG_STRETCH_SD * jax.random.normal(next(keys), column_shape))
    times += SHIFT_SD_MS * jax.random.normal(next(keys), column_shape)
    dropout_masks = tuple(
        jax.random.bernoulli(next(keys), 1 - DROPOUT_RATE, (len(beats), size)) / (1 - DROPOUT_RATE)
        for size in (2 * ENCODING_SIZE, HIDDEN_SIZE, HIDDEN_SIZE)
    )
    leads, is_recorded = network.encode_leads(beats, is_present, times, jnp)
    return network.compute_logits(parameters, leads, is_recorded, is_present, jnp, dropout_masks)


def train_network(seed: int, potentials: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    """Return one network's parameters. The first columns of ``labels`` are the conditions."""
    beats, is_present = network.resample_to_grid(potentials)
    loss_weights = np.ones(labels.shape[1], np.float32)
    loss_weights[: len(CONDITIONS)] = CONDITION_LOSS_WEIGHT
    loss_weights[CONDITIONS.index("infarction")] = INFARCTION_LOSS_WEIGHT
    batch_count = len(beats) // BATCH_SIZE
    schedule = optax.warmup_cosine_decay_schedule(0, LEARNING_RATE, WARMUP_STEPS, EPOCH_COUNT * batch_count)
    optimizer = optax.adamw(
        schedule,
        b2=0.99,
        weight_decay=WEIGHT_DECAY,
        mask=lambda tree: {name: array.ndim > 1 for name, array in tree.items()},
    )

    def compute_loss(parameters, key, batch_beats, batch_is_present, batch_labels):
        logits = compute_training_logits(parameters, key, batch_beats, batch_is_present)
        return (optax.sigmoid_binary_cross_entropy(logits, batch_labels) @ loss_weights).mean()

    @jax.jit
    def update_parameters(parameters, state, key, *batch):
        key, batch_key = jax.random.split(key)
        updates, state = optimizer.update(
            jax.grad(compute_loss)(parameters, batch_key, *batch), state, parameters
        )
        return optax.apply_updates(parameters, updates), state, key

    rng = np.random.default_rng(seed)
    key, initial_key = jax.random.split(jax.random.key(seed))
    parameters = initialize_parameters(initial_key, labels.mean(axis=0))
    state = optimizer.init(parameters)
    for _ in range(EPOCH_COUNT):
        for rows in rng.permutation(len(beats))[: batch_count * BATCH_SIZE].reshape(batch_count, BATCH_SIZE):
            parameters, state, key = update_parameters(
                parameters, state, key, beats[rows], is_present[rows], labels[rows]
            )
    auxiliary_outputs_removed = {
        name: array[..., : len(CONDITIONS)] if name.startswith("output") else array
        for name, array in parameters.items()
    }
    return jax.tree.map(np.asarray, auxiliary_outputs_removed)


def add_pacing_output(parameters: dict, potentials: np.ndarray, is_paced: np.ndarray) -> dict:
    """Return one network's parameters with another output, from a logistic regression on its last layer."""
    identity_output = {
        "output_weights": np.eye(HIDDEN_SIZE, dtype=np.float32),
        "output_biases": np.zeros(HIDDEN_SIZE, np.float32),
    }
    stacked = {name: array[np.newaxis] for name, array in (parameters | identity_output).items()}
    activations = PretrainedModel(stacked, np.empty(0), np.empty(0), np.empty(0)).compute_mean_logits(
        potentials
    )
    regression = LogisticRegression(max_iter=1000).fit(activations, is_paced)
    return parameters | {
        "output_weights": np.hstack([parameters["output_weights"], regression.coef_.T], dtype=np.float32),
        "output_biases": np.hstack([parameters["output_biases"], regression.intercept_], dtype=np.float32),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="PTB-XL 1.0.3, with ptbxl_database.csv and records500")
    parser.add_argument("--cache", type=Path, help="a directory in which to keep the median beats")
    args = parser.parse_args()
    database = read_database(args.directory).query("strat_fold <= @VALIDATION_FOLD")
    potentials, _ = measure_records([args.directory / name for name in database.filename_hr], args.cache)
    is_readable = np.isfinite(potentials).all(axis=2).sum(axis=1) > 1
    is_training = is_readable & database.strat_fold.isin(TRAINING_FOLDS).to_numpy()
    is_validation = is_readable & (database.strat_fold == VALIDATION_FOLD).to_numpy()

    conditions = make_condition_labels(database).to_numpy()
    statements = database.statements.map(sorted).str.join("|").str.get_dummies().to_numpy()
    statements = statements[:, statements[is_training].sum(axis=0) >= MIN_STATEMENT_COUNT]
    labels = np.hstack([conditions, statements]).astype(np.float32)
    is_paced = np.array(["PACE" in codes for codes in database.statements])
    networks = []
    for seed in range(NETWORK_COUNT):
        weights = train_network(seed, potentials[is_training], labels[is_training])
        networks.append(add_pacing_output(weights, potentials[is_training], is_paced[is_training]))
        print(f"Trained network {seed + 1} of {NETWORK_COUNT}.")

    parameters = {name: np.array([weights[name] for weights in networks]) for name in networks[0]}
    normal_beat = np.nanmedian(potentials[is_training & conditions[:, CONDITIONS.index("normal")]], axis=0)
    model = PretrainedModel(
        parameters, np.empty((2, len(OUTPUTS))), normal_beat, database.ecg_id.to_numpy(np.int16)
    )
    logits = model.compute_mean_logits(potentials[is_validation])
    for index, name in enumerate(OUTPUTS):
        y_true = np.column_stack([conditions, is_paced])[is_validation, index]
        model.calibration[:, index] = fit_platt_scaling(logits[:, index], y_true)
        print(f"Fold {VALIDATION_FOLD}, {name}: AUC {roc_auc_score(y_true, logits[:, index]):.4f}")
    model.save(WEIGHTS_PATH)


if __name__ == "__main__":
    main()
