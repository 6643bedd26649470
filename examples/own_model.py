"""Puts WCPL inside a small model of your own, then trains, scores, exports and loads it.

python examples/own_model.py [FOLDER]
"""

import sys
from pathlib import Path

import keras

from cpnet_tf import evaluate, export, layers, load, load_dataset, train

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "saved_models/runs/own_model")
keras.utils.set_random_seed(0)
data = load_dataset("shapes", points=128)

cloud = keras.Input((128, 3))
features = layers.SharedMLP(64)(layers.SharedMLP(32)(cloud))
kept, summary, indices = layers.WCPL(32)(features)
pooled = keras.layers.GlobalMaxPooling1D()(layers.EdgeConv(64, neighbours=8)([kept, indices]))
model = keras.Model(cloud, keras.layers.Dense(len(data.schema.class_names))(pooled))

train(model, data, out=folder / "run", epochs=4)
print("Accuracy on the generated test shapes:", evaluate(model, data)["overall_accuracy"])

export(model, folder / "served")
print("The first is a", load(folder / "served").predict(data.test.points[0])["class_name"])
