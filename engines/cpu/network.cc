#include "engines/cpu/network.h"

#include <algorithm>

namespace hogpen::cpu {

namespace {

const Graph& GraphOf(const Architecture& model, const NetworkSpec& spec) {
  if (spec.rewarding) return model.rewarding().graph();
  return (spec.backward ? model.training() : model).graph();
}

}  // namespace

Network::Network(const Kernels& kernels, const SharedModel& model, const NetworkSpec& spec)
    : kernels_(kernels),
      model_(model),
      graph_(GraphOf(model.architecture(), spec)),
      input_spec_(graph_.input()),
      spec_(spec),
      runs_(input_spec_.Runs()),
      input_size_(ElementCount(input_spec_.shape)),
      row_bytes_(input_spec_.row_bytes()),
      flag_offset_(input_spec_.flag_offset()),
      uniform_(input_spec_.uniform()),
      input_(spec.max_rows * input_size_),
      goes_on_(input_spec_.state > 0 ? spec.max_rows : 0),
      state_(spec.max_rows / spec.steps * input_spec_.state),
      next_state_(spec.backward ? Buffer() : Buffer(spec.max_rows * input_spec_.state)),
      own_gradient_(spec.backward && spec.part == nullptr ? Buffer(model.architecture().flat_size())
                                                          : Buffer()),
      flat_gradient_(spec.part != nullptr ? spec.part->flat.data() : own_gradient_.data()),
      schedule_(MakeSchedule(
          {.kernels = kernels,
           .graph = graph_,
           .node = graph_.nodes()[0],
           .weights = model.weights(spec.weights).data(),
           .gradient = flat_gradient_,
           .max_rows = spec.max_rows,
           .sequences = {spec.steps, goes_on_.data(), state_.data(), next_state_.data()},
           .factors = spec.part != nullptr ? spec.part->factors : std::span<const Factors>()},
          input_.data())) {}

void Network::Refresh() {
  const int64_t version = model_.version(spec_.weights);
  if (version == packed_version_ && !spec_.reread) return;
  for (const Step& step : schedule_.steps) step.stage->Pack();
  packed_version_ = version;
}

void Network::Convert(const InputRun& run, const std::byte* from, int64_t size, float* to) const {
  if (run.type == InputType::kUint8) {
    kernels_.scale_bytes(reinterpret_cast<const uint8_t*>(from), size, run.scale, to);
  } else {
    kernels_.scale_floats(reinterpret_cast<const float*>(from), size, run.scale, to);
  }
}

void Network::Load(std::span<const std::byte> rows, int64_t first) {
  float* to = input_.data() + (first * input_size_);
  if (uniform_) {
    const int64_t size = std::ssize(rows) / (runs_[0].type == InputType::kUint8 ? 1 : 4);
    return Convert(runs_[0], rows.data(), size, to);
  }
  const int64_t state = input_spec_.state;
  for (; !rows.empty(); rows = rows.subspan(row_bytes_), ++first) {
    for (const InputRun& run : runs_) {
      Convert(run, &rows[run.offset], run.size, to);
      to += run.size;
    }
    if (state == 0) continue;
    const auto* const flag = reinterpret_cast<const float*>(&rows[flag_offset_]);
    goes_on_.data()[first] = *flag;
    if (first * spec_.steps < spec_.max_rows)
      std::copy_n(flag + 1, state, state_.data() + (first * state));
  }
}

bool Network::InputIsFinite(int64_t rows) const {
  return input_spec_.type == InputType::kUint8 ||
         kernels_.all_finite(input_.data(), rows * input_size_);
}

const float* Network::Forward(int64_t rows) {
  for (const Step& step : schedule_.steps) step.stage->Forward(rows, step.x, step.y.data());
  return schedule_.outputs;
}

void Network::Backward(int64_t rows) { schedule_.Backward(kernels_, rows, flat_gradient_); }

std::span<float> Network::gradient() const {
  return {flat_gradient_, static_cast<size_t>(model_.architecture().flat_size())};
}

}  // namespace hogpen::cpu
