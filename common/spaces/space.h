// What an environment shows or takes: a tree of Dict and Tuple over Box, Discrete, MultiDiscrete
// and MultiBinary leaves, as in Gymnasium. It is flattened once, into a column for each leaf.
#ifndef HOGPEN_COMMON_SPACES_SPACE_H_
#define HOGPEN_COMMON_SPACES_SPACE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/spaces/shape.h"
#include "common/spaces/table.h"

namespace hogpen {

enum class LeafKind : uint8_t { kBox, kDiscrete, kMultiDiscrete, kMultiBinary };

struct Leaf {
  std::string name;  // Its path, as in "arm.0". Empty if it is the whole space.
  LeafKind kind = LeafKind::kBox;
  Shape shape;
  // A Box is kFloat32, or kUint8 as an observation of bytes. The others are kInt64.
  ColumnType type = ColumnType::kFloat32;
  // Except for a Box: entry i takes the values from starts[i] to below starts[i] + sizes[i].
  std::vector<int64_t> sizes;
  std::vector<int64_t> starts;
  // For a Box of actions: each entry's bounds, which may be infinite.
  std::vector<float> low;
  std::vector<float> high;
  // And whether a policy's -1 and 1 stand for those. If not, its draw is only clipped to them.
  std::vector<bool> scaled;
  // For observations: what a model sees is the value times `scale`, with channels first.
  float scale = 1;
  bool channels_last = false;
  // Whether it gets convolutions by default. Empty where only its number of dimensions says so.
  std::optional<bool> image;
  bool raw = false;          // A normaliser leaves it as it is.
  bool shown = false;        // The model sees it even if it is in the mask.
  bool in_mask = false;      // Part of an observation's "action_mask" entry.
  bool critic_only = false;  // The policy does not see it. Such leaves come last.

  int64_t width() const { return ElementCount(shape); }
};

class Space {
 public:
  Space() = default;
  // From the tree as JSON, which docs/graphs.md specifies.
  explicit Space(std::string json);
  // As a model takes the space `stored`: the tree has the same leaves, in any order.
  Space(std::string json, const Space& stored);

  static Space Discrete(int64_t size);

  const std::string& json() const { return json_; }
  // In the order of their columns.
  const std::vector<Leaf>& leaves() const { return leaves_; }
  // The column of each of the tree's leaves.
  const std::vector<int>& order() const { return order_; }
  // Whether it is one leaf of that kind, and no Dict or Tuple.
  bool Is(LeafKind kind) const;

  Columns columns() const;
  // The sizes of all leaves, end to end. An action mask has a flag for each value of each.
  const std::vector<int64_t>& choices() const { return choices_; }
  int64_t MaskWidth() const;

 private:
  std::string json_;
  std::vector<Leaf> leaves_;
  std::vector<int> order_;
  std::vector<int64_t> choices_;
};

}  // namespace hogpen

#endif  // HOGPEN_COMMON_SPACES_SPACE_H_
