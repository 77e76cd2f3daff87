// The one list of operators.
#include "backends/engine/operators/table.h"

#include <string>
#include <string_view>

// A row is an operator's name, and the function in this folder that builds its layers.
#define EDGERT_OPERATORS(ROW)                    \
  ROW("Add", add)                                \
  ROW("AveragePool", average_pool)               \
  ROW("BatchNormalization", batch_normalization) \
  ROW("Cast", cast)                              \
  ROW("Ceil", ceil)                              \
  ROW("Clip", clip)                              \
  ROW("Concat", concat)                          \
  ROW("Constant", constant)                      \
  ROW("ConstantOfShape", constant_of_shape)      \
  ROW("Conv", conv)                              \
  ROW("ConvTranspose", conv_transpose)           \
  ROW("DepthToSpace", depth_to_space)            \
  ROW("Div", div)                                \
  ROW("Dropout", dropout)                        \
  ROW("Equal", equal)                            \
  ROW("Exp", exp)                                \
  ROW("Expand", expand)                          \
  ROW("Flatten", flatten)                        \
  ROW("Floor", floor)                            \
  ROW("Gather", gather)                          \
  ROW("Gemm", gemm)                              \
  ROW("GlobalAveragePool", global_average_pool)  \
  ROW("GlobalMaxPool", global_max_pool)          \
  ROW("HardSigmoid", hard_sigmoid)               \
  ROW("HardSwish", hard_swish)                   \
  ROW("Identity", identity)                      \
  ROW("LeakyRelu", leaky_relu)                   \
  ROW("MatMul", mat_mul)                         \
  ROW("Max", max)                                \
  ROW("MaxPool", max_pool)                       \
  ROW("Min", min)                                \
  ROW("Mod", mod)                                \
  ROW("Mul", mul)                                \
  ROW("Neg", neg)                                \
  ROW("PRelu", prelu)                            \
  ROW("Pad", pad)                                \
  ROW("Pow", pow)                                \
  ROW("Range", range)                            \
  ROW("ReduceMean", reduce_mean)                 \
  ROW("Relu", plain_activation)                  \
  ROW("Reshape", reshape)                        \
  ROW("Resize", resize)                          \
  ROW("Shape", shape)                            \
  ROW("Sigmoid", plain_activation)               \
  ROW("Slice", slice)                            \
  ROW("Softmax", softmax)                        \
  ROW("SpaceToDepth", space_to_depth)            \
  ROW("Split", split)                            \
  ROW("Sqrt", sqrt)                              \
  ROW("Squeeze", squeeze)                        \
  ROW("Sub", sub)                                \
  ROW("Sum", sum)                                \
  ROW("Swish", swish)                            \
  ROW("Tanh", plain_activation)                  \
  ROW("Transpose", transpose)                    \
  ROW("Unsqueeze", unsqueeze)                    \
  ROW("Upsample", resize)                        \
  ROW("Where", where)                            \
  ROW("com.microsoft:FusedConv", fused_conv)     \
  ROW("com.microsoft:FusedGemm", fused_gemm)     \
  ROW("com.microsoft:QuickGelu", swish)

namespace edgert::engine {

namespace operators {
#define EDGERT_DECLARE_OPERATOR(name, function) void function(Call& call);
EDGERT_OPERATORS(EDGERT_DECLARE_OPERATOR)
#undef EDGERT_DECLARE_OPERATOR
}  // namespace operators

Operator find_operator(const Node& node) {
  struct Row {
    std::string_view name;
    Operator function;
  };
#define EDGERT_OPERATOR_ROW(name, function) {name, operators::function},
  static constexpr Row kRows[] = {EDGERT_OPERATORS(EDGERT_OPERATOR_ROW)};
#undef EDGERT_OPERATOR_ROW
  const std::string name =
      node.domain.empty() ? node.operation : node.domain + ":" + node.operation;
  for (const Row& row : kRows) {
    if (row.name == name) return row.function;
  }
  return nullptr;
}

}  // namespace edgert::engine
