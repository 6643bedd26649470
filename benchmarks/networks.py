"""The full-size networks beside their peers: prediction, training and memory."""

import functools
import importlib.util
import tempfile
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from benchmarks import literal
from benchmarks.timing import in_new_process, megabytes, side_by_side, table
from cpnet_tf import export, layers, load, models
from cpnet_tf.models.architecture import architecture_of
from cpnet_tf.ops.edges import distinct_graph, squared_offset_terms
from cpnet_tf.ops.neighbours import nearest_neighbours
from cpnet_tf.training.devices import Devices
from cpnet_tf.training.learner import Learner
from cpnet_tf.training.recipes import Recipe

Step = Callable[[np.ndarray], object]
NAMES = {"wcpl": "WCP-Net", "cpl": "CP-Net", "dpam": "DPAM"}
PREDICT_BATCHES, TRAIN_BATCHES, MEMORY_BATCH = (1, 4, 16), (4, 16), 8


def ours(layer: str) -> keras.Model:
    keras.utils.set_random_seed(0)
    return models.dpam_classifier() if layer == "dpam" else models.cpnet(layer=layer)


def served(predictor: object) -> Step:
    return lambda x: predictor.signature(points=tf.constant(x))["label"].numpy()


def our_training(model: keras.Model, device: str = "cpu") -> Step:
    learner = Learner(model, Recipe(), 1000, Devices(tf.distribute.get_strategy(), device))
    learner.make_train_function()

    def step(x: np.ndarray) -> object:
        batch = tf.constant(x), tf.range(len(x)) % 40, tf.ones(len(x))
        return learner.train_function(iter([batch]))["loss"].numpy()

    return step


def keras_steps(model: keras.Model, compiled: bool = False) -> tuple[Step, Step]:
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile("adam", loss, jit_compile=compiled)
    return model.predict_on_batch, lambda x: model.train_on_batch(x, np.arange(len(x)) % 40)


def peer_steps(peer: str) -> tuple[Step, Step]:
    if peer == "dgcnn":
        from benchmarks import dgcnn

        return dgcnn.steps()
    return keras_steps(literal.dpam() if peer == "dpam" else literal.cpnet(peer))


def training_memory(side: str, name: str, clouds: np.ndarray) -> float:
    """What two steps add to the process's peak, in MB."""
    step = our_training(ours(name)) if side == "ours" else peer_steps(name)[1]
    before = megabytes("VmRSS")
    step(clouds), step(clouds)
    return megabytes("VmHWM") - before


def per_cloud(
    sides: dict[str, Step], clouds: np.ndarray, batches: tuple[int, ...], rounds: int
) -> dict[str, dict[int, float]]:
    """Milliseconds a cloud, by side and batch size. Every size goes through the same clouds."""

    def job(step: Step, size: int) -> None:
        for start in range(0, max(batches), size):
            step(clouds[start : start + size])

    jobs = {
        (name, b): functools.partial(job, step, b) for name, step in sides.items() for b in batches
    }
    seconds = side_by_side(jobs, rounds)
    return {name: {b: 1e3 * seconds[name, b] / max(batches) for b in batches} for name in sides}


def distinct_counts(model: keras.Model, clouds: np.ndarray) -> tuple[float, float]:
    """A cloud's distinct points and pairs in a CP-Net's second EdgeConv."""
    kept, indices = keras.Model(model.input, model.get_layer("critical_points").output)(clouds)
    graph = distinct_graph(kept, nearest_neighbours(kept, 20), indices)
    products, _ = squared_offset_terms(graph, slice(None), tf.zeros([kept.shape[-1], 1]))
    return len(graph.nodes) / len(clouds), len(products) / len(clouds)


def necessary_flops(model: keras.Model, clouds: np.ndarray) -> float:
    """A cloud's matrix products in prediction, counting distinct points and pairs once."""
    if model.name == "dpam_classifier":
        flops = (
            1024 * (2 * 3 * 64 + 2 * 64 * 128 + 128 * 1024)
            + 512 * 128**2
            + 256 * 128 * 256
            + 128 * 256 * 1024
        )
        for n, part, d in ((1024, 128, 128), (512, 128, 128), (256, 256, 256)):
            flops += n * (d * 128 + 128 * 256 + 256 * 512 + 512 * 128 + 64 * part)
            flops += n * part * (2 * d + 128 + 256 + d // 2)
        return 2 * flops
    points, pairs = distinct_counts(model, clouds)
    first = 20480 * (9 * 64 + 64 * 128 + 9 * 128) + 2 * 1024 * 128 * 1024
    return 2 * (first + points**2 * 1024 + (2 * points + pairs) * 1024**2)


def tables(clouds: np.ndarray, rounds: int) -> dict[str, str]:
    peers = {name: name for name in NAMES}
    if importlib.util.find_spec("torch_geometric"):
        peers["dgcnn"] = "wcpl"
    predict, train, flops = {}, {}, {}
    with tempfile.TemporaryDirectory() as folder:
        for layer in NAMES:
            flops[layer] = necessary_flops(ours(layer), clouds[:16])
            predict[layer] = served(load(export(ours(layer), f"{folder}/{layer}")))
            train[layer] = our_training(ours(layer))
    for peer in peers:
        predict[f"peer {peer}"], train[f"peer {peer}"] = peer_steps(peer)
    predicting = per_cloud(predict, clouds, PREDICT_BATCHES, rounds)
    training = per_cloud(train, clouds, TRAIN_BATCHES, rounds)
    some = clouds[:MEMORY_BATCH]
    memory = {layer: in_new_process(training_memory, "ours", layer, some) for layer in NAMES}

    rows = []
    for peer, layer in peers.items():
        cells = [f"{NAMES[layer]} against {'DGCNN' if peer == 'dgcnn' else 'literal'}"]
        for times in (predicting, training):
            a, b = min(times[layer].values()), min(times[f"peer {peer}"].values())
            cells.append(f"{a:.1f} against {b:.1f} ms: **{b / a:.1f}x**")
        theirs = in_new_process(training_memory, "peer", peer, some)
        rows.append(
            [
                *cells,
                f"{memory[layer]:,.0f} against {theirs:,.0f} MB: **{memory[layer] / theirs:.2f}**",
            ]
        )

    a, b = tf.random.normal([2048, 1024]), tf.random.normal([1024, 1024])
    rate = 2 * 2048 * 1024**2 / side_by_side({0: lambda: tf.matmul(a, b)}, 30)[0]
    floors = [
        [
            name,
            f"{flops[layer] / 1e9:.2f}",
            f"{1e3 * flops[layer] / rate:.1f} ms",
            f"{min(predicting[layer].values()):.1f} ms",
            f"{predicting[layer][1]:.1f} ms",
            f"{predicting[f'peer {layer}'][1]:.1f} ms",
        ]
        for layer, name in NAMES.items()
    ]
    floor_header = [
        "",
        "GFLOP a cloud",
        f"Floor at {rate / 1e9:.0f} GFLOP/s",
        "Best batch",
        "Batch 1",
        "Literal, batch 1",
    ]
    return {
        "networks": table(["", "Predict, a cloud", "Train, a cloud", "Peak training memory"], rows),
        "floors": table(floor_header, floors),
    }


def trained_table(clouds: np.ndarray, shipped: Path, rounds: int) -> dict[str, str]:
    """The shipped CP-Nets, beside the same networks with fresh weights and written literally."""
    predict, train, counts = {}, {}, {}
    for layer, folder in (("wcpl", "wcpnet_modelnet40"), ("cpl", "cpnet_modelnet40")):
        trained = load(shipped / folder).keras_model()
        shape = architecture_of(trained)
        keras.utils.set_random_seed(0)
        fresh = models.cpnet(layer=layer, **shape.arguments())
        for weights, model in (("trained", trained), ("fresh", fresh)):
            name = f"{NAMES[layer]}, {weights}"
            counts[name] = distinct_counts(model, clouds)
            with tempfile.TemporaryDirectory() as scratch:
                predict[name] = served(load(export(model, scratch)))
            train[name] = our_training(model)
    name = "CP-Net, literal"
    peer = literal.cpnet("cpl", bottleneck=shape.bottleneck, t_net=shape.t_net)
    predict[name], train[name] = keras_steps(peer)
    counts[name] = 256, 5120
    times = (
        per_cloud(predict, clouds, PREDICT_BATCHES, rounds),
        per_cloud(train, clouds, TRAIN_BATCHES, rounds),
    )
    rows = [
        [k, *(f"{n:,.0f}" for n in counts[k]), *(f"{min(t[k].values()):.1f} ms" for t in times)]
        for k in predict
    ]
    header = ["", "Points computed", "Pairs computed", "Predict, a cloud", "Train, a cloud"]
    return {"trained": table(header, rows)}


def xla_table(clouds: np.ndarray, rounds: int) -> dict[str, str]:
    model = ours("wcpl")
    sides = {
        "WCP-Net": (
            tf.function(model, jit_compile=True, autograph=False),
            our_training(model, "gpu"),
        ),
        "Literal, with this package's sampler": keras_steps(
            literal.cpnet("wcpl", sampler=lambda x: layers.WCPL(256)(x)[0]), compiled=True
        ),
    }
    times = [per_cloud({k: v[i] for k, v in sides.items()}, clouds, (4,), rounds) for i in (0, 1)]
    rows = [[name, *(f"{column[name][4]:.1f} ms" for column in times)] for name in sides]
    return {"xla": table(["Under XLA, batch 4", "Predict, a cloud", "Train, a cloud"], rows)}
