"""The operators that each chip has, by the table in Kneron's manual."""

_KL520 = {
    "Add", "AveragePool", "BatchNormalization", "Clip", "Concat", "Conv", "DepthToSpace", "Gather",
    "Gemm", "GlobalAveragePool", "GlobalMaxPool", "LeakyRelu", "MaxPool", "Neg", "PRelu", "Pad",
    "ReduceMax", "ReduceSum", "Relu", "Resize", "Sub", "Upsample",
}  # fmt: skip
_KL720 = _KL520 | {
    "ConvTranspose", "Exp", "Expand", "Flatten", "MatMul", "MaxRoiPool", "Mul", "Pow",
    "ReduceMean", "Reshape", "Sigmoid", "Slice", "Tanh", "Transpose",
}  # fmt: skip
_KL630 = _KL720 | {
    "Div", "Elu", "Erf", "HardSigmoid", "Reciprocal", "Softmax", "SpaceToDepth", "Sqrt",
}  # fmt: skip
_KL730 = _KL630 | {
    "Abs", "InstanceNormalization", "LayerNormalization", "Log", "Loop", "Max", "ReduceMin",
    "Sign", "Split",
}  # fmt: skip
OPERATORS = {"kl520": _KL520, "kl630": _KL630, "kl720": _KL720, "kl730": _KL730}
