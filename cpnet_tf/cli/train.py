"""`cpnet train`."""

import os

from cpnet_tf.cli.command import (
    DATA_HELP,
    MIXED_PRECISION,
    OPTIMIZER,
    SELECTION_FLAGS,
    Command,
    Flag,
    Settings,
    pick,
)

_RUN = (
    Flag("data", str, f"{DATA_HELP} By default shapes."),
    Flag(
        "out",
        str,
        "The run folder. By default one under saved_models/runs, named after the settings.",
    ),
    Flag(
        "recipe",
        ("paper", "modern", "quick"),
        "By default paper for published sets, modern for your own, and quick for generated ones.",
    ),
    Flag("init_from", str, "A model folder to fine-tune. Its architecture becomes the default."),
    Flag(
        "device",
        ("auto", "cpu", "gpu"),
        "gpu fails if there is none. By default $CPNET_DEVICE, or auto.",
    ),
    MIXED_PRECISION,
)
_TEST = Flag("test", bool, "Score the test split once training ends. On by default.")
_NETWORK = (
    Flag(
        "layer",
        ("cpl", "wcpl", "dpam", "fps", "random", "none"),
        "The down-sampling layer. By default wcpl.",
    ),
    Flag("bottleneck", int, "The widest layer. The papers have 1024."),
    Flag("t_net", bool, "Begin with a spatial transformer, as the papers do."),
    Flag("dropout", float, "The drop rate of the head."),
    Flag("ratio", float, "CP-Net: the share of points kept. The paper has 0.25."),
    Flag("neighbours", int, "CP-Net: neighbours in each EdgeConv. The paper has 20."),
    Flag("kernel", ("double", "triple"), "CP-Net: the edge features. The paper has triple."),
    Flag("parts", [int], "DPAM: the parts of each level. The paper has 8,4,1."),
    Flag(
        "axis",
        ("x", "y", "z", "random"),
        "DPAM: the axis along which parts are cut. The paper has x.",
    ),
    Flag("diversity_weight", float, "DPAM: the weight of the diversity loss. The paper has 0.001."),
    Flag(
        "stabilized",
        bool,
        "DPAM: keep the assignment from collapsing. On in all recipes but paper.",
    ),
)
_DATA = (
    Flag("points", int, "Points in a cloud or a block."),
    Flag("features", [str], "Channels to add: color, normals, intensity; or none."),
    Flag(
        "normalize",
        ("sphere", "center"),
        "sphere, the default, drops an object's size. center keeps it.",
    ),
    Flag(
        "block_size", float, "The side of a scene's blocks. By default it follows from the density."
    ),
    *SELECTION_FLAGS,
)
_RECIPE = (
    Flag("epochs", int, "Passes over the training set."),
    Flag("batch_size", int, "Clouds in a step, over all devices."),
    OPTIMIZER,
    Flag("learning_rate", float, "The peak learning rate."),
    Flag("weight_decay", float, "The decoupled weight decay."),
    Flag("label_smoothing", float, "The share of each target that is spread over all classes."),
    Flag(
        "validation", float, "The share held out to choose the best epoch. With 0 the last is kept."
    ),
    Flag("balance", bool, "Make up for classes of unequal size. On for your own folders."),
    Flag("redraw", bool, "Draw --points afresh for every batch, from a published set with more."),
    Flag("rotate", bool, "Turn clouds about z. On for paper, for scenes and for your own folders."),
    Flag("augment", bool, "Use the recipe's augmentation. On by default."),
    Flag("seed", int, "Decides the weights, the order and the augmentation. By default 0."),
)


def _run(settings: Settings, _: list[str]) -> None:
    from cpnet_tf.evaluation.report import summary
    from cpnet_tf.evaluation.scoring import evaluate
    from cpnet_tf.training.jobs import Job, run_job

    settings.setdefault("device", os.environ.get("CPNET_DEVICE", "auto"))
    job = Job(
        **pick(settings, _RUN),
        network=pick(settings, _NETWORK),
        data_options=pick(settings, _DATA),
        recipe_changes=pick(settings, _RECIPE),
    )
    run, data = run_job(job)
    if run.trained and data.test and settings.get("test", True):
        scores = evaluate(run.folder, data)
        kind = "generated " * (data.origin == "generated")
        print(f"On the {scores['samples']:,} {kind}test samples:", *summary(scores), sep="\n")
    print(f"For a score by class, run: cpnet evaluate --model={run.folder}")


COMMAND = Command(
    "Trains a network and exports it. The same command resumes a run that was stopped.",
    {"Run": (*_RUN, _TEST), "Network": _NETWORK, "Data": _DATA, "Changes to the recipe": _RECIPE},
    _run,
)
