#include "engines/cuda/fused/dense_plan.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>
#include <variant>

#include "engines/cuda/fused/schedule.h"

namespace hogpen::fused {
namespace {

constexpr int kWarps = kThreads / kWarp;
// Each block reads all the weights for its few rows. Beyond this, whole matrix products are faster.
constexpr int64_t kMostWeightBytes = 1 << 20;
constexpr int kStaticSharedBytes = 2048;

int Unshaped(const Graph& graph, int node) {
  while (graph.nodes()[node].operation == Operation::kReshape) node = graph.nodes()[node].inputs[0];
  return node;
}

bool IsLinear(const Node& node) {
  return node.operation == Operation::kLinear && node.shape.size() == 1;
}

// In the words of a row's labels that are kept in shared memory: those of each column, and the end.
std::vector<int64_t> LabelStarts(const NetworkSpec& spec) {
  std::vector<int64_t> starts = {0};
  for (const Column& column : spec.trains() ? spec.loss->columns() : Columns()) {
    starts.push_back(starts.back() +
                     (column.type == ColumnType::kUint8 ? 0 : column.row_bytes() / 4));
  }
  starts.resize(TableView::kMaxColumns + 1, starts.back());
  return starts;
}

void Append(Offsets& offsets, const Offsets& more) {
  offsets.insert(offsets.end(), more.begin(), more.end());
}

}  // namespace

std::optional<DensePlan> DensePlan::For(const NetworkSpec& spec, int64_t scratch_bytes,
                                        const gpu::GpuLimits& limits) {
  DensePlan plan(spec);
  if (spec.trains())
    scratch_bytes += int64_t{sizeof(float)} *
                     ((spec.architecture->outputs() | 1) + (LabelStarts(spec).back() | 1));
  if (!spec.architecture->input().uniform() || !plan.ReadTowers() ||
      !plan.Place(scratch_bytes, limits))
    return std::nullopt;
  if (spec.trains()) plan.KeepGradients();
  return plan;
}

bool DensePlan::ReadTowers() {
  const Graph& graph = spec_.architecture->graph();
  std::vector<int> ends = {Unshaped(graph, graph.last())};
  for (size_t i = 0; i < ends.size();) {
    const Node& node = graph.nodes()[ends[i]];
    if (node.operation != Operation::kConcatenate || node.shape.size() > 1) {
      ++i;
      continue;
    }
    auto place = ends.erase(ends.begin() + static_cast<int64_t>(i));
    for (const int input : node.inputs) place = ends.insert(place, Unshaped(graph, input)) + 1;
  }
  int column = 0;
  for (auto end = ends.begin(); end != ends.end();) {
    // Heads on one trunk are one layer.
    const Node& node = graph.nodes()[*end];
    const auto others = std::find_if(end + 1, ends.end(), [&](int other) {
      return !IsLinear(node) || !IsLinear(graph.nodes()[other]) ||
             graph.nodes()[other].inputs != node.inputs;
    });
    if (!ReadTower({end, others})) return false;
    DenseLayer& last = layers_.back().layout;
    last.column = column;
    for (; end != others; ++end) column += static_cast<int>(ElementCount(graph.shape(*end)));
    last.count = column - last.column;
  }
  return layers_.size() <= DenseWeights::kMostLayers;
}

bool DensePlan::ReadTower(std::vector<int> ends) {
  const Graph& graph = spec_.architecture->graph();
  Activation activation = ActivationOf(graph.nodes()[ends[0]]);
  if (activation.kind != Activation::kNone)
    ends = {Unshaped(graph, graph.nodes()[ends[0]].inputs[0])};
  const Node& node = graph.nodes()[ends[0]];
  // A free head is a layer with only a bias.
  if (!activation.can_be_fused() || (!IsLinear(node) && node.operation != Operation::kTensor))
    return false;
  const int from = node.inputs.empty() ? 0 : Unshaped(graph, node.inputs[0]);
  if ((from > 0 && !ReadTower({from})) || !AddLayer(ends, activation)) return false;
  layers_.back().first = from == 0;
  return true;
}

bool DensePlan::AddLayer(const std::vector<int>& nodes, Activation activation) {
  const Graph& graph = spec_.architecture->graph();
  const Node& one = graph.nodes()[nodes[0]];
  const int64_t inputs = ElementCount(graph.shape(one.inputs.empty() ? 0 : one.inputs[0]));
  Layer layer{.tensor = one.tensors[0], .columns = Padded(Strided(inputs), 16)};
  for (const int index : nodes) {
    const Node& node = graph.nodes()[index];
    for (const int tensor : node.tensors) {
      if (std::ranges::count(used_, tensor) > 0) return false;
      used_.push_back(tensor);
    }
    const Offsets none(ElementCount(node.shape), -1);
    const auto add = [&](size_t tensor, int64_t step, Offsets& all, Offsets& trained) {
      const bool has_it = tensor < node.tensors.size();
      const Offsets own =
          has_it ? Strided(std::ssize(none), graph.slot(node, tensor).offset, step) : none;
      Append(all, own);
      Append(trained, has_it && !graph.slot(node, tensor).constant ? own : none);
    };
    add(IsLinear(node) ? 0 : 1, inputs, layer.rows, layer.trained_rows);
    add(IsLinear(node) ? 1 : 0, 1, layer.biases, layer.trained_biases);
  }
  for (Offsets* const offsets :
       {&layer.rows, &layer.biases, &layer.trained_rows, &layer.trained_biases})
    *offsets = Padded(*offsets, 16);
  layer.layout = {.inputs = static_cast<int>(layer.columns.size()),
                  .outputs = static_cast<int>(layer.rows.size()),
                  .activation = activation};
  layers_.push_back(std::move(layer));
  return true;
}

bool DensePlan::Place(int64_t scratch_bytes, const gpu::GpuLimits& limits) {
  const int value_bytes = spec_.bf16() ? 2 : 4;
  const auto stride = [&](int64_t width) { return (width * value_bytes) + 16; };
  int64_t weight_bytes = 0;
  std::vector<int64_t> starts = {
      stride(layers_[0].layout.inputs)};  // In the bytes that one row takes.
  for (const Layer& layer : layers_) {
    const DenseLayer& own = layer.layout;
    weight_bytes += int64_t{own.inputs} * own.outputs * value_bytes;
    starts.push_back(starts.back() + (own.count > 0 && !spec_.trains() ? 0 : stride(own.outputs)));
  }
  const int64_t scratch_start =
      starts.back() + (int64_t{sizeof(float)} * (spec_.architecture->outputs() | 1));
  const auto fits = [&](int rows) {
    return rows * (scratch_start + scratch_bytes) <= limits.shared_bytes - kStaticSharedBytes;
  };
  if (weight_bytes > kMostWeightBytes || !fits(16)) return false;
  for (block_rows_ = 16; block_rows_ < 128 &&
                         int64_t{block_rows_} * limits.processors < spec_.rows &&
                         fits(2 * block_rows_);)
    block_rows_ *= 2;

  for (size_t i = 0; i < layers_.size(); ++i) {
    layers_[i].layout.from = layers_[i].first ? 0 : layers_[i - 1].layout.to;
    layers_[i].layout.to = static_cast<int>(block_rows_ * starts[i]);
  }
  outputs_at_ = static_cast<int>(block_rows_ * starts.back());
  scratch_at_ = static_cast<int>(block_rows_ * scratch_start);
  shared_bytes_ = scratch_at_ + (block_rows_ * scratch_bytes);
  return true;
}

// The smallest layers first, while a thread has registers left for the rest of its work.
void DensePlan::KeepGradients() {
  const int budget = spec_.bf16() ? 160 : 100;
  std::vector<DenseLayer*> by_size;
  by_size.reserve(layers_.size());
  for (Layer& layer : layers_) by_size.push_back(&layer.layout);
  std::ranges::stable_sort(by_size, {},
                           [](const DenseLayer* layer) { return layer->inputs * layer->outputs; });
  int64_t registers = 0;
  for (DenseLayer* const layer : by_size) {
    const auto tall = [&](int down) { return gpu::Blocks(layer->outputs / 16, down); };
    const auto wide = [&](int down) { return gpu::Blocks(layer->inputs / 16, kWarps / down); };
    const auto kept = [&](int down) { return tall(down) * ((8 * wide(down)) + 4); };
    const int best =
        std::ranges::min({8, 4, 2, 1}, {}, [&](int down) { return kept(down) + (4 * wide(down)); });
    if (registers + kept(best) > budget) break;
    registers += kept(best);
    layer->warps_down = best;
  }
  if (registers > budget * 2 / 3) most_tiles_ = 4;
}

std::string DensePlan::Source() const {
  const InputSpec& input = spec_.architecture->input();
  std::string layers;
  for (const Layer& layer : layers_) {
    const DenseLayer& own = layer.layout;
    layers += fmt::format(
        "        {{{}, {}, {}, {}, {{Activation::Kind{{{}}}, {:a}F}}, {}, {}, {}}},\n", own.inputs,
        own.outputs, own.from, own.to, static_cast<int>(own.activation.kind), own.activation.a,
        own.column, own.count, own.warps_down);
  }
  return fmt::format(
      R"(
struct Model {{
  using Value = {};
  using Stored = {};
  static constexpr int kRows = {}, kFeatures = {}, kOutputs = {}, kLayers = {};
  static constexpr int kOutputsAt = {}, kScratchAt = {}, kMostTiles = {};
  static constexpr bool kNormalizes = {};
  __device__ static constexpr int LabelStart(int column) {{
    constexpr int kAll[] = {{{}}};
    return kAll[column];
  }}
  __device__ static constexpr DenseLayer Layer(int index) {{
    constexpr DenseLayer kAll[] = {{
{}    }};
    return kAll[index];
  }}
}};
)",
      spec_.bf16() ? "Bfloat16" : "float", input.type == InputType::kUint8 ? "uint8_t" : "float",
      block_rows_, ElementCount(input.shape), spec_.architecture->outputs(), layers_.size(),
      outputs_at_, scratch_at_, most_tiles_, spec_.means != nullptr,
      fmt::join(LabelStarts(spec_), ", "), layers);
}

DenseWeights DensePlan::Bind(WeightForms& forms) const {
  DenseWeights weights{
      .scaling = {spec_.architecture->input().scale, spec_.means, spec_.factors, spec_.clips}};
  for (size_t i = 0; i < layers_.size(); ++i) {
    const Layer& layer = layers_[i];
    weights.layers[i] = {
        .weights = forms.Copy(layer.rows, layer.columns, spec_.bf16(), /*fragments=*/true).data,
        .bias = static_cast<const float*>(forms.Copy({0}, layer.biases, /*bf16=*/false).data)};
  }
  return weights;
}

}  // namespace hogpen::fused
