// A model planned as a list of stages, with all the memory that its passes need.
//
// One thread uses a Network at a time: Refresh, Load each row, Forward, and then perhaps Backward.
#ifndef HOGPEN_ENGINES_CPU_NETWORK_H_
#define HOGPEN_ENGINES_CPU_NETWORK_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "engines/cpu/buffer.h"
#include "engines/cpu/gradient_part.h"
#include "engines/cpu/kernels/kernels.h"
#include "engines/cpu/schedule.h"
#include "models/shared/shared_model.h"

namespace hogpen::cpu {

struct NetworkSpec {
  int max_rows = 1;
  Weights weights = Weights::kOnline;
  bool reread = false;
  bool rewarding = false;  // As in PredictorSpec.
  bool backward = false;
  int steps = 1;                       // As in Sequences.
  const GradientPart* part = nullptr;  // If not null, where the gradient goes.
};

class Network {
 public:
  Network(const Kernels& kernels, const SharedModel& model, const NetworkSpec& spec);

  // Repacks the weights if they have changed, or with `reread`.
  void Refresh();
  // Converts whole rows of an InputBuffer into the input, from row `first` on.
  void Load(std::span<const std::byte> rows, int64_t first);
  bool InputIsFinite(int64_t rows) const;
  // Returns the heads' outputs. They last until the next call, as the next state does.
  const float* Forward(int64_t rows);
  const float* next_state() const { return next_state_.data(); }

  // The rest need NetworkSpec::backward. Fill output_gradient() before each Backward.
  float* output_gradient() const { return schedule_.output_gradient; }
  void Backward(int64_t rows);
  // Laid out like the weights. Backward overwrites all but the gaps.
  std::span<float> gradient() const;

 private:
  void Convert(const InputRun& run, const std::byte* from, int64_t size, float* to) const;

  const Kernels& kernels_;
  const SharedModel& model_;
  const Graph& graph_;
  const InputSpec& input_spec_;
  NetworkSpec spec_;
  std::vector<InputRun> runs_;
  int64_t input_size_;
  int64_t row_bytes_;
  int64_t flag_offset_;
  bool uniform_;
  int64_t packed_version_ = -1;
  Buffer input_;
  Buffer goes_on_;
  Buffer state_;
  Buffer next_state_;
  Buffer own_gradient_;
  float* flat_gradient_;
  Schedule schedule_;
};

}  // namespace hogpen::cpu

#endif  // HOGPEN_ENGINES_CPU_NETWORK_H_
