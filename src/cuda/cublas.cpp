#include "cuda/cublas.h"

#include <cublasLt.h>
#include <fmt/format.h>

#include <bit>
#include <map>
#include <optional>
#include <tuple>

#include "cuda/library.h"

namespace facemill::cuda {
namespace {

struct CublasApi {
  Library library{"cublasLt", CUBLAS_VER_MAJOR, FACEMILL_CUBLAS_FOLDER};

  FM_LIBRARY_FUNCTION(cublasLtGetStatusString);
  FM_LIBRARY_FUNCTION(cublasLtCreate);
  FM_LIBRARY_FUNCTION(cublasLtDestroy);
  FM_LIBRARY_FUNCTION(cublasLtMatmulDescCreate);
  FM_LIBRARY_FUNCTION(cublasLtMatmulDescDestroy);
  FM_LIBRARY_FUNCTION(cublasLtMatmulDescSetAttribute);
  FM_LIBRARY_FUNCTION(cublasLtMatrixLayoutCreate);
  FM_LIBRARY_FUNCTION(cublasLtMatrixLayoutDestroy);
  FM_LIBRARY_FUNCTION(cublasLtMatrixLayoutSetAttribute);
  FM_LIBRARY_FUNCTION(cublasLtMatmulPreferenceCreate);
  FM_LIBRARY_FUNCTION(cublasLtMatmulPreferenceDestroy);
  FM_LIBRARY_FUNCTION(cublasLtMatmulPreferenceSetAttribute);
  FM_LIBRARY_FUNCTION(cublasLtMatmulAlgoGetHeuristic);
  FM_LIBRARY_FUNCTION(cublasLtMatmul);
};

const CublasApi& api() { return loaded<CublasApi>(); }

void check_cublas(cublasStatus_t status, const char* action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  const std::string message =
      fmt::format("cuBLAS cannot {}: {}", action, api().cublasLtGetStatusString(status));
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw OutOfDeviceMemory(message);
  throw DeviceError(message);
}

template <class Object>
using Owner = std::unique_ptr<Object, cublasStatus_t (*)(Object*)>;

template <class Object, class Create, class... Arguments>
Owner<Object> make(Create create, cublasStatus_t (*destroy)(Object*), Arguments... arguments) {
  Object* object = nullptr;
  check_cublas(create(&object, arguments...), "start");
  return {object, destroy};
}

template <class Set, class Object, class Attribute, class Value>
void set(Set setter, const Owner<Object>& object, Attribute attribute, Value value) {
  check_cublas(setter(object.get(), attribute, static_cast<const void*>(&value), sizeof value),
               "take a setting");  // NOLINT(bugprone-sizeof-expression)
}

cublasLtEpilogue_t epilogue_of(const MatrixProducts& products) {
  using enum MatrixProducts::Activation;
  if (products.activation == relu)
    return products.bias ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
  if (products.activation == gelu)
    return products.bias ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_GELU;
  return products.bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
}

/// The most bytes, up to 16, on which all rows start.
std::uint32_t alignment_of(const MatrixProducts& products) {
  std::uintptr_t bits =
      16U | static_cast<unsigned>((products.columns | products.depth) * size_of(products.type));
  for (const void* start :
       std::initializer_list<const void*>{products.out.get(), products.left.get(), products.right.get(),
                                          products.bias.get(), products.addend.get()})
    bits |= reinterpret_cast<std::uintptr_t>(start);
  return 1U << static_cast<unsigned>(std::countr_zero(bits));
}

/// cuBLAS is column-major, so it is asked for the transpose: right' times left'.
struct Layouts {
  Layouts(const MatrixProducts& products, int rows, int count)
      : right(products.right_is_transposed ? layout(products.type, products.depth, products.columns, count)
                                           : layout(products.type, products.columns, products.depth, count)),
        left(layout(products.type, products.depth, rows, count)),
        out(layout(products.type, products.columns, rows, count)) {}

  static Owner<cublasLtMatrixLayoutOpaque_t> layout(DataType type, Index fast, Index slow, int count) {
    auto made = make(api().cublasLtMatrixLayoutCreate, api().cublasLtMatrixLayoutDestroy,
                     type == DataType::f16 ? CUDA_R_16F : CUDA_R_32F, fast, slow, fast);
    set(api().cublasLtMatrixLayoutSetAttribute, made, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, count);
    if (count > 1)
      set(api().cublasLtMatrixLayoutSetAttribute, made, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
          fast * slow);
    return made;
  }

  Owner<cublasLtMatrixLayoutOpaque_t> right;
  Owner<cublasLtMatrixLayoutOpaque_t> left;
  Owner<cublasLtMatrixLayoutOpaque_t> out;
};

class LoadedCublas final : public Cublas {
 public:
  LoadedCublas(StreamRef stream, bool allow_tf32) : stream_(stream), allow_tf32_(allow_tf32) {}

  bool multiply(const MatrixProducts& products) override {
    const bool tf32 = allow_tf32_ && products.type == DataType::f32;
    const auto operation = make(api().cublasLtMatmulDescCreate, api().cublasLtMatmulDescDestroy,
                                tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, CUDA_R_32F);
    const auto describe = [&](auto attribute, auto value) {
      set(api().cublasLtMatmulDescSetAttribute, operation, attribute, value);
    };
    describe(CUBLASLT_MATMUL_DESC_TRANSA, products.right_is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    describe(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue_of(products));
    if (products.bias) describe(CUBLASLT_MATMUL_DESC_BIAS_POINTER, products.bias.get());

    const Problem problem{products.type,         products.usual_rows,   products.columns,
                          products.depth,        products.usual_count,  products.right_is_transposed,
                          epilogue_of(products), alignment_of(products)};
    auto known = kernels_.find(problem);
    if (known == kernels_.end()) known = kernels_.emplace(problem, choose(products, operation.get())).first;
    const std::optional<cublasLtMatmulAlgo_t>& kernel = known->second;
    if (!kernel) return false;

    const Layouts layouts(products, products.rows, products.count);
    const float one = 1;
    const float added = products.addend ? 1 : 0;
    const cublasStatus_t status = api().cublasLtMatmul(
        handle_.get(), operation.get(), &one, products.right.get(), layouts.right.get(), products.left.get(),
        layouts.left.get(), &added, products.addend ? products.addend.get() : products.out.get(),
        layouts.out.get(), products.out.get(), layouts.out.get(), &*kernel, nullptr, 0, stream_.get());
    if (status == CUBLAS_STATUS_NOT_SUPPORTED) return false;
    check_cublas(status, "multiply matrices");
    return true;
  }

 private:
  using Problem = std::tuple<DataType, int, int, int, int, bool, cublasLtEpilogue_t, std::uint32_t>;

  /// Without a workspace or a reduction, no kernel can split a sum by how many rows there are.
  std::optional<cublasLtMatmulAlgo_t> choose(const MatrixProducts& products,
                                             cublasLtMatmulDesc_t operation) const {
    const auto preference = make(api().cublasLtMatmulPreferenceCreate, api().cublasLtMatmulPreferenceDestroy);
    const auto prefer = [&](auto attribute, std::uint32_t value) {
      set(api().cublasLtMatmulPreferenceSetAttribute, preference, attribute, value);
    };
    prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, CUBLASLT_REDUCTION_SCHEME_NONE);
    for (const auto tensor :
         {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
          CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES})
      prefer(tensor, alignment_of(products));
    const Layouts usual(products, products.usual_rows, products.usual_count);
    cublasLtMatmulHeuristicResult_t best{};
    int found = 0;
    const cublasStatus_t status = api().cublasLtMatmulAlgoGetHeuristic(
        handle_.get(), operation, usual.right.get(), usual.left.get(), usual.out.get(), usual.out.get(),
        preference.get(), 1, &best, &found);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED) check_cublas(status, "choose a kernel");
    return found > 0 ? std::optional(best.algo) : std::nullopt;
  }

  Owner<cublasLtContext> handle_ = make(api().cublasLtCreate, api().cublasLtDestroy);
  StreamRef stream_;
  bool allow_tf32_;
  std::map<Problem, std::optional<cublasLtMatmulAlgo_t>> kernels_;
};

}  // namespace

bool cublas_is_installed() { return can_load<CublasApi>(); }

std::unique_ptr<Cublas> open_cublas(StreamRef stream, bool allow_tf32) {
  return std::make_unique<LoadedCublas>(stream, allow_tf32);
}

}  // namespace facemill::cuda
