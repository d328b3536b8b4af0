"""Writes the three models beside this file, with random weights. Run it by hand: it needs TensorFlow."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tensorflow as tf
import tf_keras as keras

HERE = Path(__file__).parent


class Flow(tf.Module):
    def __init__(self):
        random = np.random.default_rng(0)
        self.a, self.b, self.c = (tf.constant(random.normal(size=(8, 8)).astype("f")) for _ in range(3))

    @tf.function(
        input_signature=[tf.TensorSpec([None, 8], tf.float32, "x"), tf.TensorSpec([], tf.int32, "steps")]
    )
    def __call__(self, x, steps):
        y = tf.cond(tf.reduce_sum(x) > 0, lambda: tf.nn.relu(x @ self.a), lambda: tf.sigmoid(x @ self.b))
        _, y = tf.while_loop(lambda i, h: i < steps, lambda i, h: (i + 1, tf.tanh(h @ self.c)), (0, y))
        return {"y": y}


with TemporaryDirectory() as folder:
    flow = Flow()
    tf.saved_model.save(flow, folder, signatures=flow.__call__.get_concrete_function())
    (HERE / "flow.tflite").write_bytes(tf.lite.TFLiteConverter.from_saved_model(folder).convert())

keras.utils.set_random_seed(0)
layers = keras.layers
network = keras.Sequential(
    [
        keras.Input((16, 16, 3), name="image"),
        layers.Conv2D(8, 3, padding="same", activation="relu"),
        layers.DepthwiseConv2D(3, strides=2),
        layers.BatchNormalization(),
        layers.ReLU(6),
        layers.Conv2DTranspose(4, 2, strides=2),
        layers.GlobalAveragePooling2D(),
        layers.Dense(10),
        layers.Softmax(),
    ]
)
for name in ("int8", "float16"):
    converter = tf.lite.TFLiteConverter.from_keras_model(network)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if name == "int8":
        converter.representative_dataset = lambda: (
            [np.random.rand(1, 16, 16, 3).astype("f")] for _ in range(8)
        )
    else:
        converter.target_spec.supported_types = [tf.float16]
    (HERE / f"{name}.tflite").write_bytes(converter.convert())
