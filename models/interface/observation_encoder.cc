#include "models/interface/observation_encoder.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>
#include <numeric>

namespace hogpen {
namespace {

// A stack of images becomes one image with all their channels.
Shape ModelShape(const Leaf& box) {
  Shape shape = box.shape;
  if (shape.size() < 2) return {box.width()};
  if (box.channels_last) std::rotate(shape.end() - 3, shape.end() - 1, shape.end());
  const int64_t height = shape[shape.size() - 2];
  return {box.width() / (height * shape.back()), height, shape.back()};
}

// `run` has the place of the leaf's first entry.
void AddOneHotRuns(const Leaf& leaf, EncodedRun run, std::vector<EncodedRun>& runs) {
  run.form = EncodedRun::kOneHot;
  for (int64_t end = 0; run.first < leaf.width(); run.first = end) {
    run.options = leaf.sizes[run.first];
    run.start = leaf.starts[run.first];
    while (end < leaf.width() && leaf.sizes[end] == run.options && leaf.starts[end] == run.start)
      ++end;
    run.count = end - run.first;
    runs.push_back(run);
    run.offset += run.count * run.options * int64_t{sizeof(float)};
  }
}

}  // namespace

ObservationEncoder::ObservationEncoder(const Space& space, bool skips_mask, bool floats) {
  const std::vector<Leaf>& leaves = space.leaves();
  skips_mask = skips_mask && !std::ranges::all_of(leaves, &Leaf::in_mask);
  int64_t size = 0;
  for (int index = 0; index < std::ssize(leaves); ++index) {
    const int column = space.order()[index];
    const Leaf& leaf = leaves[column];
    if (skips_mask && leaf.in_mask && !leaf.shown) continue;
    seen_.push_back(index);
    const bool one_hot = leaf.kind == LeafKind::kDiscrete || leaf.kind == LeafKind::kMultiDiscrete;
    parts_.push_back(
        {leaf, column, one_hot ? std::reduce(leaf.sizes.begin(), leaf.sizes.end()) : leaf.width()});
    size += parts_.back().size;
  }
  const Leaf& first = parts_.front().leaf;
  const bool one_box = parts_.size() == 1 && first.kind == LeafKind::kBox;
  converts_ = floats || !one_box;
  input_.shape = one_box ? ModelShape(first) : Shape{size};
  input_.table = input_.shape.size() > 1 && first.image == false;
  if (!converts_) {
    input_.type = first.type == ColumnType::kUint8 ? InputType::kUint8 : InputType::kFloat32;
    input_.scale = first.scale;
  }
  if (!first.name.empty()) DescribeParts(floats, one_box);
  PlanRuns();
}

void ObservationEncoder::DescribeParts(bool floats, bool one_box) {
  for (const Part& part : parts_) {
    const Leaf& leaf = part.leaf;
    const bool box = leaf.kind == LeafKind::kBox;
    InputPart& named = input_.parts.emplace_back(
        InputPart{leaf.name, box ? ModelShape(leaf) : Shape{part.size}, input_.type, input_.scale,
                  /*image=*/leaf.image.value_or(box && leaf.shape.size() >= 3), leaf.critic_only});
    const bool stays = !floats || (leaf.raw && !one_box);
    if (!stays || !named.image || leaf.type != ColumnType::kUint8) continue;
    named.type = InputType::kUint8;
    named.scale = leaf.scale;
  }
}

void ObservationEncoder::PlanRuns() {
  int64_t offset = 0;
  for (size_t i = 0; i < parts_.size(); ++i) {
    const auto& [leaf, column, size] = parts_[i];
    const bool bytes =
        (input_.parts.empty() ? input_.type : input_.parts[i].type) == InputType::kUint8;
    EncodedRun run{.column = column,
                   .count = leaf.width(),
                   .offset = offset,
                   .scale = converts_ && !bytes ? leaf.scale : 1};
    if (i + 1 < parts_.size()) offset += input_.parts[i].bytes();
    if (leaf.kind == LeafKind::kDiscrete || leaf.kind == LeafKind::kMultiDiscrete) {
      AddOneHotRuns(leaf, run, runs_);
      continue;
    }
    if (leaf.kind == LeafKind::kMultiBinary) run.form = EncodedRun::kFlags;
    if (leaf.type == ColumnType::kUint8)
      run.form = bytes ? EncodedRun::kBytes : EncodedRun::kBytesToFloats;
    if (leaf.channels_last) {
      run.channels = leaf.shape.back();
      run.pixels = leaf.shape[leaf.shape.size() - 2] * leaf.shape[leaf.shape.size() - 3];
    }
    runs_.push_back(run);
  }
}

std::string ObservationEncoder::Places() const {
  nlohmann::json places;
  for (const Part& part : parts_) {
    const auto found = std::ranges::find(runs_, part.column, &EncodedRun::column);
    const EncodedRun run = found != runs_.end() ? *found : EncodedRun();  // A leaf may be empty.
    places.push_back({{"leaf", part.column},
                      {"bytes", run.form == EncodedRun::kBytes},
                      {"scale", run.scale},
                      {"channels_last", part.leaf.channels_last}});
  }
  return places.dump();
}

std::vector<int32_t> ObservationEncoder::Counted() const {
  std::vector<int32_t> places;
  int64_t first = 0;
  for (size_t i = 0; i < parts_.size(); ++i) {
    const auto& [leaf, column, size] = parts_[i];
    const bool counted = leaf.kind == LeafKind::kBox && !leaf.raw;
    for (int64_t k = 0; k < size; ++k)
      places.push_back(counted ? static_cast<int32_t>(first + k) : -1);
    if (i + 1 < parts_.size()) first += input_.parts[i].bytes() / int64_t{sizeof(float)};
  }
  return places;
}

void ObservationEncoder::Encode(const Table& observations, int64_t first,
                                std::span<std::byte> rows) const {
  if (runs_.size() == 1 && runs_[0].copies()) {
    std::memcpy(rows.data(), observations.row<std::byte>(runs_[0].column, first), rows.size());
    return;
  }
  const int64_t row_bytes = input_.observation_bytes();
  for (std::byte* to = rows.data(); to < rows.data() + rows.size(); to += row_bytes, ++first) {
    for (const EncodedRun& run : runs_)
      run.Encode(observations.row<std::byte>(run.column, first), to);
  }
}

}  // namespace hogpen
