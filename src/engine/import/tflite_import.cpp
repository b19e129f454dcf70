// Field numbers are those of TFLite's schema.fbs.
#include <algorithm>
#include <map>

#include "engine/import/elements.h"
#include "engine/import/importers.h"
#include "engine/import/tflite_ops.h"

namespace facemill::net {
namespace tflite {
namespace {

struct ModelField {
  enum : std::uint8_t { operator_codes = 1, subgraphs = 2, buffers = 4 };
};
struct GraphField {
  enum : std::uint8_t { tensors, inputs, outputs, operators };
};
struct TensorField {
  enum : std::uint8_t { shape, type, buffer, name, sparsity = 6, shape_signature };
};
struct OperatorField {
  enum : std::uint8_t { code, inputs, outputs, options = 4, custom_options };
};
struct CodeField {
  enum : std::uint8_t { small_code, custom_name, large_code = 3 };
};
struct SparsityField {
  enum : std::uint8_t { traversal_order, block_map, axes };
};
struct SparseAxisField {
  enum : std::uint8_t { compressed, segments = 2, indices = 4 };
};

/// In the order of their codes.
constexpr std::string_view builtin_names =
    "ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE "
    "EMBEDDING_LOOKUP FLOOR FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D "
    "LOCAL_RESPONSE_NORMALIZATION LOGISTIC LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 RELU6 "
    "RESHAPE RESIZE_BILINEAR RNN SOFTMAX SPACE_TO_DEPTH SVDF TANH CONCAT_EMBEDDINGS SKIP_GRAM CALL CUSTOM "
    "EMBEDDING_LOOKUP_SPARSE PAD UNIDIRECTIONAL_SEQUENCE_RNN GATHER BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND "
    "TRANSPOSE MEAN SUB DIV SQUEEZE UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE BIDIRECTIONAL_SEQUENCE_RNN "
    "EXP TOPK_V2 SPLIT LOG_SOFTMAX DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM ARG_MAX "
    "MINIMUM LESS NEG PADV2 GREATER GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV "
    "SPARSE_TO_DENSE TILE EXPAND_DIMS EQUAL NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW ARG_MIN FAKE_QUANT "
    "REDUCE_PROD REDUCE_MAX PACK LOGICAL_OR ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV "
    "REDUCE_ANY SQUARE ZEROS_LIKE FILL FLOOR_MOD RANGE RESIZE_NEAREST_NEIGHBOR LEAKY_RELU "
    "SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE CEIL REVERSE_V2 ADD_N GATHER_ND COS WHERE RANK ELU "
    "REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE MATRIX_SET_DIAG ROUND HARD_SWISH IF WHILE "
    "NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND SELECT_V2 DENSIFY SEGMENT_SUM BATCH_MATMUL "
    "PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE BROADCAST_TO RFFT2D CONV_3D IMAG REAL COMPLEX_ABS "
    "HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE REDUCE_ALL CONV_3D_TRANSPOSE VAR_HANDLE "
    "READ_VARIABLE ASSIGN_VARIABLE BROADCAST_ARGS RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM "
    "MULTINOMIAL GELU DYNAMIC_UPDATE_SLICE RELU_0_TO_1 UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX "
    "UNSORTED_SEGMENT_SUM ATAN2 UNSORTED_SEGMENT_MIN SIGN BITCAST ";

std::string builtin_name(int code) {
  std::string_view rest = builtin_names;
  for (int skipped = 0; skipped < code && !rest.empty(); ++skipped) rest.remove_prefix(rest.find(' ') + 1);
  return rest.empty() ? fmt::format("built-in op {}", code) : std::string(rest.substr(0, rest.find(' ')));
}

Shape shape_in(const FlatTable& tensor, int field) {
  Shape shape;
  for (const int side : tensor.scalars<int>(field)) shape.push_back(side);
  return shape;
}

Element element_of(const FlatTable& tensor) {
  const int type = tensor.scalar<std::uint8_t>(TensorField::type);
  if (type == 0 || type == 1) return {Element::Kind::real, type == 0 ? 4 : 2};
  if (type == 2 || type == 4) return {Element::Kind::whole, type == 2 ? 4 : 8};
  refuse("quantised tensors, and others that are not float, int32 or int64, are not supported");
}

/// A union of vectors, whose type is in `field`.
std::vector<int> sparse_numbers(const FlatTable& axis, int field) {
  const FlatTable holder = axis.table(field + 1);
  const auto widened = [](auto numbers) { return std::vector<int>(numbers.begin(), numbers.end()); };
  const int type = axis.scalar<std::uint8_t>(field);
  return type == 1   ? widened(holder.scalars<int>(0))
         : type == 2 ? widened(holder.scalars<std::uint16_t>(0))
                     : widened(holder.scalars<std::uint8_t>(0));
}

/// Fills a tensor of zeros from compressed rows.
void expand_rows(Tensor& tensor, const FlatTable& sparsity, ByteView data, Element element) {
  const int rank = tensor.shape.rank();
  const std::span<const int> order = sparsity.scalars<int>(SparsityField::traversal_order);
  bool only_rows = rank > 0 && std::vector(order.begin(), order.end()) == count_to(rank);
  for (int axis = 0; only_rows && axis < rank; ++axis) {
    const bool compressed =
        sparsity.table(SparsityField::axes, axis).scalar<std::uint8_t>(SparseAxisField::compressed) != 0;
    only_rows = compressed == (axis == rank - 1);
  }
  require(only_rows, "sparse tensors other than compressed rows are not supported");
  const FlatTable last = sparsity.table(SparsityField::axes, rank - 1);
  const std::vector<int> starts = sparse_numbers(last, SparseAxisField::segments);
  const std::vector<int> columns = sparse_numbers(last, SparseAxisField::indices);
  const std::vector<float> stored = to_floats(data, element, std::ssize(columns));
  require(std::ssize(starts) == tensor.shape.elements(0, rank - 1) + 1 && starts.front() == 0 &&
              starts.back() == std::ssize(stored) && std::is_sorted(starts.begin(), starts.end()),
          "a sparse tensor's rows are damaged");
  for (Index row = 0; row + 1 < std::ssize(starts); ++row) {
    for (int i = starts[row]; i < starts[row + 1]; ++i) {
      require(columns[i] >= 0 && columns[i] < tensor.shape.back(), "a sparse tensor's columns are damaged");
      tensor.values[row * tensor.shape.back() + columns[i]] = stored[i];
    }
  }
}

class TfliteImporter {
 public:
  TfliteImporter(ByteView file, Builder& builder)
      : model_(FlatTable::root(file)), graph_(model_.table(ModelField::subgraphs, 0)), builder_(builder) {
    translations_.merge(custom_ops());
  }

  void run() {
    const std::vector<FlatTable> operators = known_operators();
    for (const int input : graph_.scalars<int>(GraphField::inputs)) {
      const FlatTable table = tensor(input);
      builder_.set_origin(fmt::format("input '{}'", excerpt(name(input))));
      const bool has_signature = !table.bytes(TensorField::shape_signature).empty();
      values_[input] = builder_.input(
          name(input), shape_in(table, has_signature ? TensorField::shape_signature : TensorField::shape),
          false);
    }
    for (const FlatTable& entry : operators) translate(entry);
    for (const int output : graph_.scalars<int>(GraphField::outputs)) {
      builder_.set_origin(fmt::format("output '{}'", excerpt(name(output))));
      builder_.output(value(output), name(output), element_of(tensor(output)).whole());
    }
  }

 private:
  FlatTable tensor(int index) const { return graph_.table(GraphField::tensors, index); }
  std::string name(int index) const {
    return std::string(tensor(index).text(TensorField::name).substr(0, 1000));
  }

  std::string type_of(const FlatTable& entry) const {
    const FlatTable type = model_.table(ModelField::operator_codes, entry.scalar<int>(OperatorField::code));
    const std::string name = builtin_name(std::max<int>(type.scalar<std::uint8_t>(CodeField::small_code),
                                                        type.scalar<int>(CodeField::large_code)));
    return name == "CUSTOM" ? excerpt(type.text(CodeField::custom_name)) : name;
  }

  std::vector<FlatTable> known_operators() const {
    const std::size_t count = graph_.count_tables(GraphField::operators);
    require(count <= max_operations, "{} ops are over the limit of {}", count, max_operations);
    std::vector<FlatTable> operators;
    std::set<std::string> unknown;
    while (operators.size() < count) {
      operators.push_back(graph_.table(GraphField::operators, std::ssize(operators)));
      if (const std::string type = type_of(operators.back()); !translations_.contains(type))
        unknown.insert(type);
    }
    require_no_unknown_ops(unknown);
    return operators;
  }

  /// Constants are decoded on first use, so that an error can name the op.
  ValueId value(int index) {
    const FlatTable table = tensor(index);
    const Element element = element_of(table);
    if (const auto found = values_.find(index); found != values_.end()) return found->second;
    const ByteView data = model_.table(ModelField::buffers, table.scalar<int>(TensorField::buffer)).bytes(0);
    Tensor constant{shape_in(table, TensorField::shape)};
    const Index count = builder_.reserve(constant.shape);
    if (const FlatTable sparsity = table.table(TensorField::sparsity)) {
      constant.values.resize(count);
      expand_rows(constant, sparsity, data, element);
    } else {
      require(count == 0 || !data.empty(), "nothing makes '{}'", excerpt(name(index)));
      constant.values = to_floats(data, element, count);
    }
    return values_[index] = builder_.constant(std::move(constant));
  }

  void translate(const FlatTable& entry) {
    const std::string type = type_of(entry);
    const std::span<const int> inputs = entry.scalars<int>(OperatorField::inputs);
    const std::span<const int> outputs = entry.scalars<int>(OperatorField::outputs);
    builder_.set_origin(type);
    require(!outputs.empty() && inputs.size() + outputs.size() <= 1024,
            "it has no outputs, or too many tensors");
    builder_.set_origin(fmt::format("{} '{}'", type, excerpt(name(outputs[0]))));
    Call call{.builder = builder_,
              .options = entry.table(OperatorField::options),
              .custom_options = entry.bytes(OperatorField::custom_options),
              .outputs = outputs.size(),
              .declared_output = shape_in(tensor(outputs[0]), TensorField::shape),
              .whole = element_of(tensor(outputs[0])).whole()};
    for (const int input : inputs) call.inputs.push_back(input == -1 ? no_value : value(input));
    const ValueId first = translations_.at(type)(call);
    require(first != no_value, "an input is missing");
    require(outputs.size() <= call.further_outputs.size() + 1, "it has too many outputs");
    for (std::size_t slot = 0; slot < outputs.size(); ++slot)
      values_[outputs[slot]] = slot == 0 ? first : call.further_outputs[slot - 1];
  }

  FlatTable model_;
  FlatTable graph_;
  Builder& builder_;
  Translations translations_ = builtin_ops();
  std::map<int, ValueId> values_;  ///< By the tensor's place in the file.
};

}  // namespace
}  // namespace tflite

bool is_tflite(ByteView file) { return file.size() >= 8 && text_of(file.subspan(4, 4)) == "TFL3"; }

void import_tflite(ByteView file, Builder& builder) { tflite::TfliteImporter(file, builder).run(); }

}  // namespace facemill::net
