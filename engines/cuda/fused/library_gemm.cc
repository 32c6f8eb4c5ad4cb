#include "engines/cuda/fused/library_gemm.h"

#include <cublasLt.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

#include "common/error.h"
#include "gpu/compiling/nvidia_library.h"
#include "gpu/launch.h"

namespace hogpen::fused {
namespace {

constexpr uint64_t kMostWorkspaceBytes = 32 << 20;

void* CublasLt() {
  static void* const library =
      gpu::LoadNvidiaLibrary(fmt::format("libcublasLt.so.{}", CUBLAS_VER_MAJOR),
                             fmt::format("nvidia.cu{}", CUBLAS_VER_MAJOR));
  return library;
}

#define HOGPEN_CUBLAS(function) \
  (reinterpret_cast<decltype(function)*>(dlsym(CublasLt(), #function)))

void CheckCublas(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw RunError(fmt::format("cuBLASLt cannot multiply the model's matrices: {}",
                             HOGPEN_CUBLAS(cublasLtGetStatusString)(status)));
}

// The library's matrices are column-major, so it computes the transpose: right' x left'.
class PlannedGemm {
 public:
  explicit PlannedGemm(const LibraryGemm& gemm)
      : gemm_(gemm),
        right_(Layout(gemm.right, gemm.depth, gemm.columns)),
        left_(Layout(gemm.left, gemm.rows, gemm.depth)),
        result_(Layout(gemm.result, gemm.rows, gemm.columns)) {
    CheckCublas(HOGPEN_CUBLAS(cublasLtCreate)(&handle_));
    CheckCublas(
        HOGPEN_CUBLAS(cublasLtMatmulDescCreate)(&operation_, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    CheckCublas(HOGPEN_CUBLAS(cublasLtMatmulPreferenceCreate)(&preference_));
    Set(CUBLASLT_MATMUL_DESC_TRANSA, gemm.right.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    Set(CUBLASLT_MATMUL_DESC_TRANSB, gemm.left.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    if (gemm.bias != nullptr) {
      Set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, gemm.bias);
      Set(CUBLASLT_MATMUL_DESC_EPILOGUE,
          gemm.relu ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS);
    } else if (gemm.relu) {
      Set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_RELU);
    }
  }
  PlannedGemm(const PlannedGemm&) = delete;
  PlannedGemm& operator=(const PlannedGemm&) = delete;
  ~PlannedGemm() {
    for (cublasLtMatrixLayout_t layout : {right_, left_, result_})
      HOGPEN_CUBLAS(cublasLtMatrixLayoutDestroy)(layout);
    HOGPEN_CUBLAS(cublasLtMatmulPreferenceDestroy)(preference_);
    HOGPEN_CUBLAS(cublasLtMatmulDescDestroy)(operation_);
    HOGPEN_CUBLAS(cublasLtDestroy)(handle_);
  }

  // By the library's own rules, not by timing, so that a run repeats.
  bool Choose(gpu::DeviceArena& arena) {
    CheckCublas(HOGPEN_CUBLAS(cublasLtMatmulPreferenceSetAttribute)(
        preference_, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &kMostWorkspaceBytes,
        sizeof(kMostWorkspaceBytes)));
    // A result may lie in the flat gradient.
    constexpr uint32_t kAlignment = 16;
    for (const auto side :
         {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES}) {
      CheckCublas(HOGPEN_CUBLAS(cublasLtMatmulPreferenceSetAttribute)(
          preference_, side, &kAlignment, sizeof(kAlignment)));
    }
    int count = 0;
    const cublasStatus_t status = HOGPEN_CUBLAS(cublasLtMatmulAlgoGetHeuristic)(
        handle_, operation_, right_, left_, result_, result_, preference_, 1, &choice_, &count);
    if (status != CUBLAS_STATUS_SUCCESS || count == 0) return false;
    workspace_ = arena.Zeros<std::byte>(static_cast<int64_t>(choice_.workspaceSize));
    return true;
  }

  void Start(cudaStream_t stream) {
    const float one = 1;
    const float zero = 0;
    void* const result = gemm_.result.values.data;
    CheckCublas(HOGPEN_CUBLAS(cublasLtMatmul)(handle_, operation_, &one, gemm_.right.values.data,
                                              right_, gemm_.left.values.data, left_, &zero, result,
                                              result_, result, result_, &choice_.algo, workspace_,
                                              choice_.workspaceSize, stream));
  }

 private:
  static cublasLtMatrixLayout_t Layout(const LibraryGemm::Matrix& matrix, int64_t rows,
                                       int64_t columns) {
    if (matrix.transposed) std::swap(rows, columns);
    cublasLtMatrixLayout_t layout = nullptr;
    CheckCublas(HOGPEN_CUBLAS(cublasLtMatrixLayoutCreate)(
        &layout, matrix.values.bf16 ? CUDA_R_16BF : CUDA_R_32F, columns, rows, matrix.pitch));
    return layout;
  }

  template <typename T>
  void Set(cublasLtMatmulDescAttributes_t attribute, const T& value) {
    CheckCublas(HOGPEN_CUBLAS(cublasLtMatmulDescSetAttribute)(
        operation_, attribute, static_cast<const void*>(&value), sizeof(T)));
  }

  LibraryGemm gemm_;
  cublasLtHandle_t handle_ = nullptr;
  cublasLtMatmulDesc_t operation_ = nullptr;
  cublasLtMatmulPreference_t preference_ = nullptr;
  cublasLtMatrixLayout_t right_;
  cublasLtMatrixLayout_t left_;
  cublasLtMatrixLayout_t result_;
  cublasLtMatmulHeuristicResult_t choice_{};
  void* workspace_ = nullptr;
};

}  // namespace

bool LibraryGemm::Suits(int64_t rows, int64_t columns, int64_t depth) {
  // Of multiply-adds. A smaller product takes hardly longer than its launch.
  constexpr double kLeast = 1e8;
  return std::min({rows, columns, depth}) >= 128 &&
         static_cast<double>(rows * columns * depth) >= kLeast && !gpu::CurrentLimits().in_gang &&
         CublasLt() != nullptr;
}

std::function<void(cudaStream_t)> LibraryGemm::Plan(gpu::DeviceArena& arena) const {
  const auto planned = std::make_shared<PlannedGemm>(*this);
  if (!planned->Choose(arena)) return nullptr;
  return [planned](cudaStream_t stream) { planned->Start(stream); };
}

}  // namespace hogpen::fused
