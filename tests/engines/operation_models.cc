#include "tests/engines/operation_models.h"

#include <functional>
#include <limits>
#include <string>
#include <utility>

#include "common/config/layer_spec.h"

namespace hogpen {
namespace {

using Settings = decltype(Node::settings);

class Sketch {
 public:
  explicit Sketch(InputSpec input = {.shape = {3, 7, 6}}) : graph_(std::move(input)) {}

  int Tensor(const Shape& shape, bool constant = false) {
    const std::string name = "t" + std::to_string(graph_.parameters().size());
    return graph_.Place(
        {.slot = {.shape = shape, .constant = constant}, .parts = {{name}}, .bound = 0.6F});
  }
  int Constant(const Shape& shape, std::vector<float> values) {
    return graph_.Place({.slot = {.shape = shape, .constant = true}, .values = std::move(values)});
  }
  int Add(Operation operation, std::vector<int> inputs, Settings settings = {},
          std::vector<int> tensors = {}) {
    return graph_.Add({.operation = operation,
                       .inputs = std::move(inputs),
                       .tensors = std::move(tensors),
                       .settings = std::move(settings)});
  }

  // Values that depend on weights: in PyTorch's layout, and as a convolution leaves them.
  int Learned(const Shape& shape) {
    const int flat = graph_.Flatten(0);
    const int64_t size = ElementCount(shape);
    const int linear = Add(Operation::kLinear, {flat}, {}, {Tensor({size, graph_.shape(flat)[0]})});
    return graph_.Reshape(Add(Operation::kScale, {linear}, {{"a", 0.5}, {"b", 0.1}}), shape);
  }
  int Image(int64_t channels) {
    return Add(Operation::kConv, {0}, {{"stride", 1.0}, {"padding", 1.0}},
               {Tensor({channels, 3, 3, 3}), Tensor({channels})});
  }

  int Cell(int input, double state, std::vector<int> tensors, const std::string& nodes) {
    return graph_.Add({.operation = Operation::kCell,
                       .inputs = {input},
                       .tensors = std::move(tensors),
                       .settings = {{"state", state}},
                       .program = R"({"nodes": )" + nodes + "}"});
  }

  Architecture Finish(int result) {
    const std::vector<Head> heads = {{"head", 5}};
    AppendHeads(graph_, result, heads);
    return {graph_, heads};
  }

 private:
  Graph graph_;
};

using Models = std::vector<Architecture>;
using Recipe = std::function<int(Sketch&, int)>;

// The recipe gets an image of `channels` x 7 x 6, in each layout.
void OnImages(Models& models, int64_t channels, const Recipe& recipe) {
  for (const bool convolved : {false, true}) {
    Sketch sketch;
    const int image = convolved ? sketch.Image(channels) : sketch.Learned({channels, 7, 6});
    models.push_back(sketch.Finish(recipe(sketch, image)));
  }
}

Models Unary(Operation operation, const std::vector<Settings>& all) {
  Models models;
  for (const Settings& settings : all) {
    for (const int64_t channels : {1, 19}) {
      OnImages(models, channels,
               [&](Sketch& sketch, int x) { return sketch.Add(operation, {x}, settings); });
    }
  }
  return models;
}

// With every tensor, and without each number of the last ones down to `least`.
Models Weighted(Operation operation, int64_t channels, const Settings& settings,
                const std::vector<Shape>& shapes, size_t least) {
  Models models;
  for (size_t count = least; count <= shapes.size(); ++count) {
    OnImages(models, channels, [&](Sketch& sketch, int x) {
      std::vector<int> tensors(count);
      for (size_t i = 0; i < count; ++i) tensors[i] = sketch.Tensor(shapes[i]);
      return sketch.Add(operation, {x}, settings, tensors);
    });
  }
  return models;
}

Models operator+(Models a, const Models& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

// A tied weight, and a frozen one that a gradient must pass.
Models SharedAndFrozen() {
  Sketch sketch;
  const int tied = sketch.Tensor({9, 9});
  int x = sketch.Add(Operation::kLinear, {sketch.Learned({9})}, {}, {tied, sketch.Tensor({9})});
  x = sketch.Add(Operation::kLinear, {x}, {},
                 {sketch.Tensor({9, 9}, /*constant=*/true), sketch.Tensor({9})});
  return {sketch.Finish(sketch.Add(Operation::kLinear, {x}, {}, {tied}))};
}

Models Pairs(Operation operation) {
  Models models;
  OnImages(models, 3,
           [&](Sketch& sketch, int x) { return sketch.Add(operation, {x, sketch.Image(3)}); });
  OnImages(models, 3, [&](Sketch& sketch, int x) { return sketch.Add(operation, {0, x}); });
  OnImages(models, 5, [&](Sketch& sketch, int x) {
    return sketch.Add(operation,
                      {sketch.Add(Operation::kRelu, {x}), sketch.Add(operation, {x, x})});
  });
  return models;
}

Models Concatenations() {
  Models models;
  for (const double axis : {0, 1, 2}) {
    OnImages(models, 3, [&](Sketch& sketch, int x) {
      return sketch.Add(Operation::kConcatenate, {x, 0, sketch.Image(3), x}, {{"axis", axis}});
    });
  }
  return models;
}

Models Embeddings() {
  Models models;
  for (const double padding : {-1, 2}) {
    Sketch sketch({.shape = {2, 3}});
    const int indices = sketch.Add(Operation::kScale, {0}, {{"a", 2.0}, {"b", 2.5}});
    models.push_back(sketch.Finish(sketch.Add(Operation::kEmbedding, {indices},
                                              {{"padding", padding}}, {sketch.Tensor({5, 19})})));
  }
  return models;
}

Models Cells(Operation operation) {
  const bool lstm = operation == Operation::kLstm;
  const bool minimal = operation == Operation::kMinGru;
  const LayerKind kind = lstm ? LayerKind::kLstm : (minimal ? LayerKind::kMinGru : LayerKind::kGru);
  const std::vector<Head> heads = {{"policy", 3, HeadRole::kPolicy},
                                   {"baseline", 1, HeadRole::kValue}};
  const InputSpec mixed{
      .shape = {3 + 35 + 2},
      .parts = {{"a", {3}}, {"b", {1, 5, 7}, InputType::kUint8, 1.0F / 255, true}, {"c", {2}}}};
  const std::vector<LayerSpec> stacked = {
      {LayerKind::kLinear, 7}, {kind, 19}, {LayerKind::kGru, 1}, {kind, 5}};
  const std::vector<LayerSpec> wide = {{LayerKind::kFlatten}, {kind, 261}};
  Sketch bare;
  const int64_t gates = lstm ? 44 : 33;
  const int x = bare.Learned({6});
  const std::vector<int> unbiased =
      minimal ? std::vector{bare.Tensor({22, 6})}
              : std::vector{bare.Tensor({gates, 6}), bare.Tensor({gates, 11})};
  return {Architecture(mixed, stacked, heads, /*value_network=*/true,
                       {{"b", {{LayerKind::kConv, 3, 2}}}}),
          Architecture({{1, 3, 3}, InputType::kUint8, 1.0F / 255}, wide, heads),
          bare.Finish(bare.Add(operation, {x}, {}, unbiased))};
}

Models OwnCells() {
  // A result beside the state, a tensor that is used twice, and one that is frozen.
  Sketch gated;
  const int x = gated.Learned({6});
  const int cell = gated.Cell(
      x, 19, {gated.Tensor({19, 25}), gated.Tensor({19}), gated.Tensor({3, 19}, /*constant=*/true)},
      R"([
      {"op": "input", "shape": [25]},
      {"op": "linear", "inputs": [0], "tensors": [0, 1]},
      {"op": "tanh", "inputs": [1]},
      {"op": "slice", "inputs": [0], "axis": 0, "start": 6, "size": 19},
      {"op": "tensor", "tensors": [1]},
      {"op": "multiply", "inputs": [3, 4]},
      {"op": "add", "inputs": [2, 5]},
      {"op": "linear", "inputs": [1], "tensors": [2]},
      {"op": "concatenate", "inputs": [7, 6], "axis": 0}])");
  // No tensors, and another cell before it.
  Sketch leaky;
  const int hidden =
      leaky.Add(Operation::kMinGru, {leaky.Learned({6})}, {}, {leaky.Tensor({8, 6})});
  const int average = leaky.Cell(hidden, 4, {}, R"([
      {"op": "input", "shape": [8]},
      {"op": "reshape", "inputs": [0], "shape": [2, 4]},
      {"op": "mean", "inputs": [1], "axis": 0, "axes": 1}])");
  // Its input takes no gradient.
  Sketch first({.shape = {4}});
  const int elman = first.Cell(0, 5, {first.Tensor({5, 9})}, R"([
      {"op": "input", "shape": [9]},
      {"op": "linear", "inputs": [0], "tensors": [0]},
      {"op": "relu", "inputs": [1]}])");
  // On a GPU its convolution has a kernel of its own.
  Sketch image;
  const int convolved = image.Cell(
      image.Learned({9}), 18,
      {image.Tensor({2, 3, 3, 3}), image.Tensor({2}), image.Tensor({18}), image.Tensor({18})}, R"([
      {"op": "input", "shape": [27]},
      {"op": "reshape", "inputs": [0], "shape": [3, 3, 3]},
      {"op": "conv", "inputs": [1], "tensors": [0, 1], "stride": 1, "padding": 1},
      {"op": "tanh", "inputs": [2]},
      {"op": "reshape", "inputs": [3], "shape": [18]},
      {"op": "layer_norm", "inputs": [4], "tensors": [2, 3], "axes": 1, "epsilon": 0.01}])");
  return {gated.Finish(cell), leaky.Finish(average), first.Finish(elman), image.Finish(convolved)};
}

Models RandomMasks() {
  Models models;
  for (const Shape& shape : {Shape{3}, Shape{2, 35}}) {
    Sketch sketch({.shape = {4}});
    const int key =
        sketch.Add(Operation::kSlice, {0}, {{"axis", 0.0}, {"start", 3.0}, {"size", 1.0}});
    const int mask = sketch.Add(Operation::kRandomMask, {key},
                                {{"shape", shape}, {"rate", 0.3}, {"stream", 7.0}});
    models.push_back(
        sketch.Finish(sketch.Add(Operation::kMultiply, {sketch.Learned(shape), mask})));
  }
  return models;
}

Models Softmaxes() {
  Models models = Unary(Operation::kSoftmax, {Settings()});
  for (const Shape& shape : {Shape{70}, Shape{3, 16}}) {
    // Every third value is masked.
    Sketch sketch;
    std::vector<float> shifts(ElementCount(shape));
    for (size_t i = 0; i < shifts.size(); ++i)
      shifts[i] = i % 3 == 0 ? -std::numeric_limits<float>::infinity() : 0;
    const int mask = sketch.Add(Operation::kTensor, {}, {}, {sketch.Constant(shape, shifts)});
    const int scores = sketch.Add(Operation::kAdd, {sketch.Learned(shape), mask});
    models.push_back(sketch.Finish(sketch.Add(Operation::kSoftmax, {scores})));
  }
  return models;
}

Models Matmuls() {
  Models models;
  for (const auto& [left, right] :
       std::vector<std::pair<Shape, Shape>>{{{1, 5}, {5, 1}},
                                            {{3, 1}, {1, 4}},
                                            {{2, 3, 9, 17}, {2, 3, 17, 5}},
                                            {{2, 7, 3}, {2, 3, 70}}}) {
    Sketch sketch;
    models.push_back(sketch.Finish(
        sketch.Add(Operation::kMatmul, {sketch.Learned(left), sketch.Learned(right)})));
  }
  // The observation takes no gradient, on either side.
  Sketch observed;
  const int product = observed.Add(Operation::kMatmul, {0, observed.Learned({3, 6, 7})});
  models.push_back(observed.Finish(observed.Add(Operation::kMatmul, {product, 0})));
  OnImages(models, 3, [](Sketch& sketch, int x) {
    return sketch.Add(Operation::kMatmul,
                      {x, sketch.Add(Operation::kPermute, {x}, {{"order", Shape{0, 2, 1}}})});
  });
  const LayerSpec block{.kind = LayerKind::kResidual,
                        .layers = {{LayerKind::kRmsNorm}, {LayerKind::kAttention, 3}}};
  const std::vector<LayerSpec> transformer = {
      {LayerKind::kLinear, 24}, block, {LayerKind::kAttention, 1}, {LayerKind::kMean}};
  models.emplace_back(InputSpec{.shape = {1, 5, 4}}, transformer, std::vector<Head>{{"head", 5}});
  return models;
}

Settings Window(double kernel, double stride, double padding) {
  return {{"kernel", kernel}, {"stride", stride}, {"padding", padding}};
}

}  // namespace

std::vector<Architecture> ModelsWith(Operation operation) {
  using enum Operation;
  Models models;
  switch (operation) {
    case kInput:
    case kAten:
    case kScript:
      break;
    case kTensor:
      OnImages(models, 5, [](Sketch& sketch, int x) {
        return sketch.Add(kMultiply, {x, sketch.Add(kTensor, {}, {}, {sketch.Tensor({5, 7, 6})})});
      });
      break;
    case kLinear:
      return Weighted(operation, 3, {}, {{21, 6}, {21}}, 1) + SharedAndFrozen();
    case kConv:
      return Weighted(operation, 5, {{"stride", 2.0}, {"padding", 1.0}}, {{19, 5, 3, 3}, {19}}, 1);
    case kEmbedding:
      return Embeddings();
    case kLayerNorm:
      return Weighted(operation, 3, {{"axes", 1.0}, {"epsilon", 1e-2}}, {{6}, {6}}, 0) +
             Weighted(operation, 3, {{"axes", 3.0}, {"epsilon", 1e-5}}, {{3, 7, 6}, {3, 7, 6}}, 0);
    case kRmsNorm:
      return Weighted(operation, 3, {{"axes", 1.0}, {"epsilon", 1e-2}}, {{6}}, 0) +
             Weighted(operation, 3, {{"axes", 3.0}, {"epsilon", 1e-7}}, {{3, 7, 6}}, 0);
    case kGroupNorm:
      return Weighted(operation, 15, {{"groups", 3.0}, {"epsilon", 1e-3}}, {{15}, {15}}, 0);
    case kReciprocal:
      OnImages(models, 5, [](Sketch& sketch, int x) {
        return sketch.Add(kReciprocal, {sketch.Add(kExp, {x})});
      });
      break;
    case kRelu:
    case kLeakyRelu:
    case kElu:
    case kGelu:
    case kGeluTanh:
    case kSilu:
    case kSigmoid:
    case kTanh:
    case kExp:
    case kClamp:
    case kScale:
      return Unary(operation, {{{"a", 0.3}, {"b", 1.2}}});
    case kAdd:
    case kMultiply:
      return Pairs(operation);
    case kSoftmax:
      return Softmaxes();
    case kMatmul:
      return Matmuls();
    case kConcatenate:
      return Concatenations();
    case kSlice:
      return Unary(operation, {{{"axis", 1.0}, {"start", 2.0}, {"size", 3.0}},
                               {{"axis", 2.0}, {"start", 5.0}, {"size", 1.0}}});
    case kRandomMask:
      return RandomMasks();
    case kCell:
      return OwnCells();
    case kReshape:
    case kDropout:
      OnImages(models, 5, [&](Sketch& sketch, int x) {
        return sketch.Add(operation, {x}, {{"shape", Shape{2, 105}}});
      });
      break;
    case kPermute:
      return Unary(operation, {{{"order", Shape{1, 2, 0}}}, {{"order", Shape{1, 0, 2}}}});
    case kExpand:
      for (const Shape& shape : {Shape{3, 42, 5}, Shape{1, 42, 3}, Shape{1, 42, 19}}) {
        OnImages(models, 1, [&](Sketch& sketch, int x) {
          const int tall = sketch.Add(kReshape, {x}, {{"shape", Shape{1, 42, 1}}});
          return sketch.Add(kExpand, {tall}, {{"shape", shape}});
        });
      }
      break;
    case kMean:
      return Unary(operation, {{{"axis", 1.0}, {"axes", 2.0}},
                               {{"axis", 0.0}, {"axes", 1.0}},
                               {{"axis", 2.0}, {"axes", 1.0}}});
    case kMaxPool:
    case kAvgPool:
      return Unary(operation, {Window(3, 2, 1), Window(2, 3, 0)});
    case kGru:
    case kLstm:
    case kMinGru:
      return Cells(operation);
  }
  return models;
}

}  // namespace hogpen
