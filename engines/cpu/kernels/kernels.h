// The vector kernels of the CPU engine, as one table of functions for each instruction set.
//
// Kernels work on whole vectors. Unless one says that it is exact, it may read up to kSlack floats
// past the end of an operand, and rewrite as many with the values they had. What lies there never
// reaches a result. No pointer needs to be aligned.
//
// Sources built for different instruction sets include this header, so it defines only static
// functions.
#ifndef HOGPEN_ENGINES_CPU_KERNELS_KERNELS_H_
#define HOGPEN_ENGINES_CPU_KERNELS_KERNELS_H_

#include <cstdint>

#include "models/graph/operations/random_mask.h"
#include "models/graph/operations/table.h"
#include "objectives/formula_node.h"
#include "objectives/optimizer_rule.h"

namespace hogpen::cpu {

inline constexpr int64_t kSlack = 16;

// Kernels that round keep a product's right operand here, for later products with the same one.
struct RoundedOperand {
  float*
      tiles;  // Half a float for each value, with the columns made up to 16s and the depth to 32s.
  bool filled;
};

// Such a product stays in float32, as rounding would take longer than it does. The number of rows
// has no say, so that a row's outputs have the same bits in any batch.
static inline bool IsThin(int64_t columns, int64_t depth) { return columns < 16 || depth < 16; }

// c[c_rows[i] + j] = bias[j] + the sum over k of a[a_rows[i] + a_depth[k]] * B(k, j), where
// B(k, j) = b[j / panel * b_panel_stride + k * b_stride + j % panel], with Kernels::panel.
//
// The tables let `a` be the patches of an image, or their transpose, without a copy. Where
// `b_stride` is at most a panel, the order of the sum does not depend on `rows`.
struct Gemm {
  int64_t rows;
  int64_t columns;
  int64_t depth;
  const float* a;
  const int64_t* a_rows;
  const int64_t* a_depth;
  const float* b;
  int64_t b_stride;
  int64_t b_panel_stride;
  float* c;
  const int64_t* c_rows;
  const float* bias;  // Or null.
  bool add;           // Adds to `c`, whose rows may overlap if there is no ReLU or gate.
  bool relu;
  const float*
      gate;  // Or null. In place of a ReLU: `c` becomes 0 where this, laid out alike, is at most 0.
  RoundedOperand* rounded;  // Or null.
};

// y = x * transpose(weight) + bias, all dense. The order of the sum does not depend on `rows`.
struct DotProducts {
  int64_t rows;
  int64_t outputs;
  int64_t depth;
  const float* x;
  const float* weight;
  const float* bias;
  float* y;
  bool relu;
  RoundedOperand* rounded;  // Or null.
};

// to[j * to_stride + i] = from[i * from_stride + j]. Exact.
struct Transposition {
  int64_t rows;
  int64_t columns;
  const float* from;
  int64_t from_stride;
  float* to;
  int64_t to_stride;
  const int64_t* to_order;  // If not null, column j becomes row to_order[j].
};

// What both passes of a layer norm over dense rows use.
struct Normalization {
  int64_t rows;
  int64_t size;
  float epsilon;
  const float* x;
  const float* weight;
  float* mean;  // This and the next hold one value a row, and the forward pass writes them.
  float* inverse_deviation;
  bool rms;  // Whether the mean counts as zero.
};

// A function of each value alone. docs/graphs.md says what `a` and `b` are.
struct Activation {
  Operation kind;
  float a;
  float b;
};

// Over windows of channels-last images. Padding counts in an average, and never in a maximum.
struct Pooling {
  int64_t images;
  int64_t height;
  int64_t width;
  int64_t channels;
  int64_t output_height;
  int64_t output_width;
  int64_t kernel;
  int64_t stride;
  int64_t padding;
  // Null for an average. Else, for each output, which place in its window had the first maximum.
  float* chosen;
};

// One step of a GRU, a minGRU or an LSTM, for dense rows of `width` values in each gate and state.
//
// Going forward, `gates` holds the input's products and becomes the gates' values. Going backward,
// it and a GRU's `hidden_gates` become the gradients of their products.
struct Cell {
  int64_t rows;
  int64_t width;
  float* gates;
  float* hidden_gates;    // The state's products, which a minGRU lacks.
  const float* previous;  // A GRU's hidden state, or an LSTM's cell state.
  float* cells;           // An LSTM's next cell state.
};

// One optimizer step. Exact.
struct Update {
  OptimizerStep step;
  int64_t size;
  const float* gradient;
  float* weights;
  float* first_moment;
  float* second_moment;
};

// A step of a formula, or a result that it writes, which counts as a kRead.
struct Instruction {
  enum Type : uint8_t { kFloats, kIntegers, kBytes };

  FormulaNode node;
  // Value i of row r is at i * FormulaChunk::stride + r. Missing operands repeat the last.
  float* values;
  const float* operands[3];
  int32_t widths[3];
  Type type;  // Of its buffer.
  bool writes;
};

// As in FormulaRunner::Bind.
struct BoundBuffer {
  void* data;
  int64_t stride;
  const int32_t* rows;
};

// Up to `stride` rows, which is a multiple of kSlack. It is exact in the buffers.
struct FormulaChunk {
  const Instruction* steps;
  int64_t count;
  const BoundBuffer* buffers;
  int64_t stride;
  int64_t first;
  int64_t rows;
};

struct Kernels {
  const char* name;
  int lanes;    // Floats in a vector.
  int panel;    // Columns in the widest tile of a Gemm.
  bool rounds;  // Whether the two products round their operands to bfloat16.

  void (*multiply)(const Gemm& gemm);
  void (*dot)(const DotProducts& gemms);
  void (*transpose)(const Transposition& transposition);
  void (*sum_rows)(const float* x, int64_t rows, int64_t columns, int64_t stride, float* sums);
  // These two are each other's gradient. A run is `length` consecutive values. The first gives each
  // run's sum, and the second fills a run with each value. Both multiply by `scale`.
  void (*sum_runs)(const float* x, int64_t runs, int64_t length, float scale, float* sums);
  void (*fill_runs)(const float* values, int64_t runs, int64_t length, float scale, float* y);

  void (*normalize)(const Normalization& norm, const float* bias, bool relu, float* y);
  // `dx` may be null.
  void (*normalize_backward)(const Normalization& norm, const float* dy, float* dx, float* dweight,
                             float* dbias);

  // Over each dense row of `size` values.
  void (*softmax)(const float* x, int64_t rows, int64_t size, float* y);
  void (*softmax_backward)(const float* y, const float* dy, int64_t rows, int64_t size, float* dx);

  // These leave anything in the slack of their result. `dx` may be `dy`.
  void (*activation)(const Activation& activation, const float* x, int64_t size, float* y);
  // For a ReLU, `x` may be `y`.
  void (*activation_backward)(const Activation& activation, const float* x, const float* y,
                              const float* dy, int64_t size, float* dx);
  void (*random_mask)(const RandomMask& mask, const float* keys, int64_t rows, float* y);
  void (*pool)(const Pooling& pooling, const float* x, float* y);

  // Adds to `dx`.
  void (*pool_backward)(const Pooling& pooling, const float* dy, float* dx);

  void (*gru)(const Cell& cell, float* hidden);
  void (*mingru)(const Cell& cell, float* hidden);
  void (*lstm)(const Cell& cell, float* hidden);
  // `hidden` is the gradient of the step's result. A GRU's becomes that of `previous`, but for what
  // goes through the gates. `cells` is that of an LSTM's cell state, and becomes that of
  // `previous`.
  void (*gru_backward)(const Cell& cell, float* hidden);
  void (*mingru_backward)(const Cell& cell, float* hidden);
  void (*lstm_backward)(const Cell& cell, const float* hidden, float* cells);

  // These are exact. `y` may be `x`.
  void (*add)(const float* x, const float* other, int64_t size, float* y);
  void (*times)(const float* x, const float* other, int64_t size, float* y);
  void (*scale_floats)(const float* x, int64_t size, float scale, float* y);
  void (*scale_bytes)(const uint8_t* x, int64_t size, float scale, float* y);
  bool (*all_finite)(const float* x, int64_t size);
  double (*sum_squares)(const float* x, int64_t size);
  void (*update)(const Update& update);
  void (*run_formula)(const FormulaChunk& chunk);
};

// Each is a constant, so that naming it runs no instruction that the machine may lack.
namespace portable {
extern const Kernels kKernels;
}
namespace avx2 {
extern const Kernels kKernels;
}
namespace avx512 {
extern const Kernels kKernels;
}
// For tests: AVX-512's lanes and tiles, from instructions that every machine has.
namespace emulated512 {
extern const Kernels kKernels;
}

}  // namespace hogpen::cpu

#endif  // HOGPEN_ENGINES_CPU_KERNELS_KERNELS_H_
