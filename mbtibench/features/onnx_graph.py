"""An encoder of BERT's design as an ONNX graph with 8-bit weights.

The graph is written out, since torch's exporter needs a further library and leaves attention in many small steps.
"""

from typing import Any

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper

INPUT = "embedded"  # (1, tokens, width): one post's words and positions, looked up and added
LARGEST_WEIGHT = 127
_FUSED = "com.microsoft"  # the domain of onnxruntime's own operators
_OPERATOR_SETS, _FILE_FORMAT = {"": 17, _FUSED: 1}, 8  # onnx's defaults are newer than onnxruntime can read


def has_berts_design(config: Any) -> bool:
    """Whether `post_graph` knows this encoder's layers."""
    return config.model_type in ("bert", "roberta", "xlm-roberta", "camembert") and config.hidden_act == "gelu"


def post_graph(encoder: Any, signed: bool) -> bytes:
    """From `INPUT` to the mean of the last states, at unit length. Unsigned weights give the same numbers."""
    graph, config = _Graph(signed), encoder.config
    states = graph.normalised(INPUT, encoder.embeddings.LayerNorm)
    for layer in encoder.encoder.layer:
        attention = layer.attention.self
        projections = [graph.linear(states, dense) for dense in (attention.query, attention.key, attention.value)]
        attended = graph.node("MultiHeadAttention", *projections, domain=_FUSED, num_heads=config.num_attention_heads)
        states = graph.residual(states, attended, layer.attention.output)
        widened = graph.node("Gelu", graph.linear(states, layer.intermediate.dense), domain=_FUSED)
        states = graph.residual(states, widened, layer.output)
    mean = graph.node("ReduceMean", states, axes=[0, 1], keepdims=0)
    output = graph.node("LpNormalization", mean)

    given = helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, [1, "tokens", config.hidden_size])
    returned = helper.make_tensor_value_info(output, TensorProto.FLOAT, [config.hidden_size])
    whole = helper.make_graph(graph.nodes, "post", [given], [returned], graph.constants)
    operator_sets = [helper.make_opsetid(domain, version) for domain, version in _OPERATOR_SETS.items()]
    return helper.make_model(whole, opset_imports=operator_sets, ir_version=_FILE_FORMAT).SerializeToString()


class _Graph:
    """Each method adds steps, and returns the name of their result."""

    def __init__(self, signed: bool) -> None:
        self.signed = signed
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def node(self, operator: str, *inputs: str | np.ndarray | torch.Tensor, **attributes: Any) -> str:
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        result = f"step {len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def linear(self, states: str, dense: torch.nn.Linear) -> str:
        """Each output column has its own scale. The states get theirs when the graph runs."""
        weights = dense.weight.numpy(force=True).T
        scales = np.abs(weights).max(axis=0).clip(1e-12) / LARGEST_WEIGHT
        zero, kind = (0, np.int8) if self.signed else (LARGEST_WEIGHT + 1, np.uint8)
        rounded = (np.round(weights / scales) + zero).astype(kind)
        zero_point = np.array(zero, kind)
        return self.node("DynamicQuantizeMatMul", states, rounded, scales, zero_point, dense.bias, domain=_FUSED)

    def normalised(self, states: str, norm: torch.nn.LayerNorm) -> str:
        return self.node("LayerNormalization", states, norm.weight, norm.bias, epsilon=norm.eps)

    def residual(self, states: str, update: str, output: Any) -> str:
        return self.normalised(self.node("Add", states, self.linear(update, output.dense)), output.LayerNorm)

    def _constant(self, values: np.ndarray | torch.Tensor) -> str:
        array = values.numpy(force=True) if isinstance(values, torch.Tensor) else values
        self.constants.append(numpy_helper.from_array(array, f"constant {len(self.constants)}"))
        return self.constants[-1].name
