"""Shape rules for ai.onnx.ml. Where the specification leaves a shape open, they follow ONNX Runtime."""

from __future__ import annotations

from viewer.shapes.facts import Fact
from viewer.shapes.formula import Size, product
from viewer.shapes.rules.common import required
from viewer.shapes.step import Outputs, Step, rule

ML = "ai.onnx.ml"


def _rows(step: Step) -> Size | None:
    """Return the number of examples in the input. A vector is one example."""
    shape = step.input(0).shape
    return None if shape is None else shape[0] if len(shape) > 1 else 1


@rule(ML, "Binarizer", "Imputer")
def _same_as_input(step: Step) -> Outputs:
    return step.like(0)


@rule(ML, "Scaler", "Normalizer")
def _to_float(step: Step) -> Outputs:
    return step.like(0, "float32")


@rule(ML, "LinearRegressor", "SVMRegressor", "TreeEnsembleRegressor")
def _regressor(step: Step) -> Outputs:
    targets = {
        "LinearRegressor": step.attribute("targets", 1),
        "SVMRegressor": 1,
        "TreeEnsembleRegressor": step.attribute("n_targets"),
    }
    return Fact("float32", (_rows(step), targets[step.op_type]))


@rule(ML, "LinearClassifier", "SVMClassifier", "TreeEnsembleClassifier")
def _classifier(step: Step) -> Outputs:
    names = step.attribute("classlabels_strings")
    classes = len(names or step.attribute("classlabels_ints") or required(step, "classlabels_int64s"))
    columns: int | None = classes
    if step.op_type == "LinearClassifier":
        # Two classes may share one score, which is then given for both.
        scores = len(step.attribute("intercepts", ()))
        columns = 2 if (scores, classes) == (1, 2) else scores or None
    elif step.op_type == "SVMClassifier" and classes < 2:
        columns = None
    elif step.op_type == "SVMClassifier" and any(step.attribute("vectors_per_class", ())):
        # With no probabilities, a score is for a pair of classes.
        columns = classes if step.attribute("prob_a") else max(2, classes * (classes - 1) // 2)
    return [Fact("string" if names else "int64", (_rows(step),)), Fact("float32", (_rows(step), columns))]


@rule(ML, "ArrayFeatureExtractor")
def _array_feature_extractor(step: Step) -> Outputs:
    return Fact(step.dtype(0), (*(step.shape(0)[:-1] or (1,)), product(step.shape(1))))


@rule(ML, "FeatureVectorizer")
def _feature_vectorizer(step: Step) -> Outputs:
    return Fact("float32", (_rows(step), sum(required(step, "inputdimensions"))))


@rule(ML, "DictVectorizer")
def _dict_vectorizer(step: Step) -> Outputs:
    words = step.attribute("string_vocabulary") or required(step, "int64_vocabulary")
    held = step.input(0).element
    return Fact(held.dtype if held else None, (1, len(words)))


@rule(ML, "CastMap")
def _cast_map(step: Step) -> Outputs:
    dtypes = {"TO_FLOAT": "float32", "TO_STRING": "string", "TO_INT64": "int64"}
    step.needs_data = step.attribute("map_form", "DENSE") == "DENSE"
    length = None if step.needs_data else step.attribute("max_map", 1)
    return Fact(dtypes.get(step.attribute("cast_to", "TO_FLOAT")), (1, length))


@rule(ML, "OneHotEncoder")
def _one_hot_encoder(step: Step) -> Outputs:
    categories = step.attribute("cats_strings") or required(step, "cats_int64s")
    return Fact("float32", (*step.shape(0), len(categories)))


@rule(ML, "CategoryMapper")
def _category_mapper(step: Step) -> Outputs:
    return Fact({"string": "int64", "int64": "string"}.get(step.dtype(0) or ""), step.input(0).shape)


@rule(ML, "LabelEncoder")
def _label_encoder(step: Step) -> Outputs:
    if step.opset < 2:
        return _category_mapper(step)
    lists = {"values_strings": "string", "values_int64s": "int64", "values_floats": "float32"}
    dtype = next((dtype for name, dtype in lists.items() if step.attribute(name)), None)
    return step.like(0, dtype or required(step, "values_tensor").dtype)


@rule(ML, "ZipMap")
def _zip_map(step: Step) -> Outputs:
    keys = "string" if step.attribute("classlabels_strings") else "int64"
    return Fact(kind="sequence", element=Fact(keys, kind="map", element=Fact("float32")))
