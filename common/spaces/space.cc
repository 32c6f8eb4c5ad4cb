#include "common/spaces/space.h"

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>
#include <utility>

#include "common/spaces/bounds.h"

namespace hogpen {
namespace {

using Json = nlohmann::json;

std::vector<float> Bounds(const Json& list, float none) {
  std::vector<float> bounds;
  for (const Json& bound : list) bounds.push_back(bound.is_null() ? none : bound.get<float>());
  return bounds;
}

// `leaf` has what the node inherits.
void Flatten(const Json& node, Leaf leaf, std::vector<Leaf>& leaves) {
  const auto kind = node.at("kind").get<std::string>();
  leaf.scale = node.value("scale", leaf.scale);
  leaf.in_mask |= node.value("mask", false);
  leaf.shown |= node.value("shown", false);
  leaf.critic_only |= node.value("critic_only", false);
  if (kind == "Dict" || kind == "Tuple") {
    const std::string prefix = leaf.name.empty() ? "" : leaf.name + ".";
    for (size_t i = 0; i < node.at("parts").size(); ++i) {
      const Json key = kind == "Dict" ? node.at("keys").at(i) : Json(i);
      leaf.name = prefix + (key.is_string() ? key.get<std::string>() : key.dump());
      Flatten(node["parts"][i], leaf, leaves);
    }
    return;
  }
  leaf.shape = node.at("shape").get<Shape>();
  if (kind == "Box") {
    if (node.value("bytes", false)) leaf.type = ColumnType::kUint8;
    leaf.low = Bounds(node.value("low", Json()), -INFINITY);
    leaf.high = Bounds(node.value("high", Json()), INFINITY);
    for (size_t i = 0; i < leaf.low.size(); ++i)
      leaf.scaled.push_back(leaf.high.at(i) - leaf.low[i] <= kWidestRange);
    if (node.contains("scaled")) node["scaled"].get_to(leaf.scaled);
    leaf.channels_last = node.value("channels_last", false);
    if (node.contains("image")) leaf.image = node["image"].get<bool>();
    leaf.raw = node.value("raw", false);
  } else if (kind == "MultiBinary") {
    leaf.kind = LeafKind::kMultiBinary;
    leaf.type = ColumnType::kInt64;
    leaf.sizes.assign(leaf.width(), 2);
    leaf.starts.assign(leaf.width(), 0);
  } else {
    leaf.kind = kind == "Discrete" ? LeafKind::kDiscrete : LeafKind::kMultiDiscrete;
    leaf.type = ColumnType::kInt64;
    node.at("sizes").get_to(leaf.sizes);
    node.at("starts").get_to(leaf.starts);
  }
  leaves.push_back(std::move(leaf));
}

}  // namespace

Space::Space(std::string json) : json_(std::move(json)) {
  Flatten(Json::parse(json_), {}, leaves_);
  for (const Leaf& leaf : leaves_) {
    order_.push_back(static_cast<int>(order_.size()));
    choices_.insert(choices_.end(), leaf.sizes.begin(), leaf.sizes.end());
  }
}

Space::Space(std::string json, const Space& stored) : Space(std::move(json)) {
  std::multimap<std::string, int> columns;
  for (const int column : stored.order_) columns.emplace(stored.leaves_[column].name, column);
  const std::vector<Leaf> in_order = leaves_;
  for (size_t i = 0; i < in_order.size(); ++i) {
    order_[i] = columns.extract(columns.lower_bound(in_order[i].name)).mapped();
    leaves_[order_[i]] = in_order[i];
  }
  choices_ = stored.choices_;
}

Space Space::Discrete(int64_t size) {
  return Space(Json{
      {"kind", "Discrete"},
      {"shape", Shape()},
      {"dtype", "int64"},
      {"sizes", {size}},
      {"starts",
       {0}}}.dump());
}

bool Space::Is(LeafKind kind) const {
  return leaves_.size() == 1 && leaves_[0].name.empty() && leaves_[0].kind == kind;
}

Columns Space::columns() const {
  Columns columns;
  for (const Leaf& leaf : leaves_) columns.push_back({leaf.name, leaf.type, leaf.width()});
  return columns;
}

int64_t Space::MaskWidth() const { return std::reduce(choices_.begin(), choices_.end()); }

}  // namespace hogpen
