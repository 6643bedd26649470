"""Refuses a SavedModel that could touch files, the network or Python when it loads or runs."""

import re
from collections.abc import Iterable
from pathlib import Path

from google.protobuf.message import DecodeError
from tensorflow.core.framework.node_def_pb2 import NodeDef
from tensorflow.core.protobuf import meta_graph_pb2, saved_model_pb2
from tensorflow.python.framework import op_def_registry

from cpnet_tf.errors import InputError

# Operations with state, which are refused unless they are listed here.
_HARMLESS = re.compile(
    r"Assert|If|While|Case|StatefulPartitionedCall|VarHandleOp|VarIsInitializedOp|VariableShape"
    r"|(Read|Assign|AssignAdd|AssignSub)VariableOp|DisableCopyOnRead|ResourceGather(Nd)?"
    r"|Random(Uniform|UniformInt|StandardNormal|Shuffle)|TruncatedNormal|Multinomial|CheckNumerics"
)
# Operations that reach outside without declaring any state.
_OUTSIDE = re.compile(
    r".*(PyFunc|Dataset|Reader|Debug|Summary|Rpc|Xla|Proto|Remote).*|.*File(s|V\d)?|ImmutableConst"
    r"|Abort|Print.*|Save.*|Restore.*|Load.*|GenerateVocab.*"
)
_CHECKPOINT_OPS = {"SaveV2", "MergeV2Checkpoints", "RestoreV2"}


def check_saved_model(folder: Path) -> None:
    saved = saved_model_pb2.SavedModel()
    try:
        saved.ParseFromString((folder / "saved_model.pb").read_bytes())
    except (OSError, DecodeError) as error:
        raise InputError(f"{folder} is not a whole SavedModel: {error}") from error
    for meta_graph in saved.meta_graphs:
        if found := _unsafe_ops(meta_graph):
            raise InputError(
                f"{folder} is refused: it has operations that reach files or run code"
                f" ({', '.join(sorted(found))})"
            )


def _unsafe_ops(meta_graph: meta_graph_pb2.MetaGraphDef) -> set[str]:
    graph, saver = meta_graph.graph_def, meta_graph.saver_def
    functions = {function.signature.name: function.node_def for function in graph.library.function}
    # The saver's two functions hold file operations by design. Nothing else may reach them.
    saver_nodes = {saver.save_tensor_name.split(":")[0], saver.restore_op_name.split(":")[0]}
    of_saver = _called(node for node in graph.node if node.name in saver_nodes)
    others = [node for node in graph.node if node.name not in saver_nodes]
    others += [node for nodes in functions.values() for node in nodes]
    objects = meta_graph.object_graph_def
    exposed = _called(others) | {node.op for node in others} | set(objects.concrete_functions)
    exposed |= {node.bare_concrete_function.concrete_function_name for node in objects.nodes}
    exposed |= {name for node in objects.nodes for name in node.function.concrete_functions}

    found = set()
    for name, nodes in [("", graph.node), *functions.items()]:
        ops = {node.op for node in nodes} - functions.keys()
        if name in of_saver and name not in exposed:
            ops -= _CHECKPOINT_OPS
        found |= {op for op in ops if not _is_safe(op)}
    return found


def _called(nodes: Iterable[NodeDef]) -> set[str]:
    attributes = [value for node in nodes for value in node.attr.values()]
    return {f.name for value in attributes for f in (value.func, *value.list.func)} - {""}


def _is_safe(op: str) -> bool:
    definition = op_def_registry.get(op)
    if definition is None or _OUTSIDE.fullmatch(op):
        return False
    return not definition.is_stateful or bool(_HARMLESS.fullmatch(op))
