#include "engines/cuda/fused/formula_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "engines/batch_plan.h"
#include "objectives/scalars.h"

namespace hogpen::fused {
namespace {

#define HOGPEN_ROW(name, count, value, ...) #value,
constexpr std::array kScalarTexts = {HOGPEN_SCALARS(HOGPEN_ROW)};
#undef HOGPEN_ROW

// Each step becomes a function of its values' index. A step of up to so many values keeps them in
// registers. A wider one is computed again wherever it is used, but for a reduction or noise, which
// then goes to the row's scratch memory.
constexpr int kMostKept = 8;
// A narrower formula would leave most of a row's threads idle.
constexpr int kLeastShared = 32;

class FormulaWriter {
 public:
  FormulaWriter(const Formula& formula, const Columns& columns)
      : formula_(formula), columns_(columns) {}

  FormulaSource Write(const std::string& name) {
    Keep("uniforms", formula_.Extent(kUniformBuffer), "row.random->Uniform()");
    Keep("normals", formula_.Extent(kNormalBuffer), "row.random->Normal()");
    for (int index = 0; const Formula::Step& step : formula_.steps()) {
      const std::string own = fmt::format("n{}", index++);
      const bool kept = step.kind >= FormulaNode::kFold || step.width <= kMostKept;
      body_ += fmt::format("    const auto {}{} = [&](int i) -> float {{ {} }};\n", own,
                           kept ? "_anew" : "", ValueText(step));
      if (!kept) continue;
      Keep(own + "_kept", step.width, own + "_anew(i)", FoldsTogether(step));
      body_ += fmt::format("    const auto {0} = [&](int i) {{ return {0}_kept[i]; }};\n", own);
    }
    for (const auto& [buffer, places, step] : formula_.results()) {
      const int width = places.count * places.times;
      const bool shared = width > kMostKept;
      body_ +=
          fmt::format("    if (row.writes{}) {{{}{} {} {}; }}\n    MeetLanes<kLanes>();\n",
                      shared ? "" : " && row.lane == 0", shared ? SharedLoop(width) : Loop(width),
                      At(buffer, places), buffer == kGradientBuffer ? "+= row.share *" : "=",
                      Operand(step, width));
    }
    return {fmt::format("struct {} {{\n"
                        "  static constexpr int kScratch = {}, kFigures = {}, kMostLanes = {};\n"
                        "  template <int kLanes = 1>\n"
                        "  __device__ static __forceinline__ void Run(const FormulaRow& row) {{\n"
                        "{}  }}\n}};\n",
                        name, scratch_, formula_.figures(), LanesFor(formula_), body_),
            scratch_};
  }

 private:
  static std::string Loop(int count, const char* index = "i", int first = 0) {
    return fmt::format("\n#pragma unroll {0}\n    for (int {1} = {2}; {1} < {3}; ++{1}) ",
                       count <= kMostKept ? kMostKept : 1, index, first, count);
  }

  // The row's threads take turns.
  static std::string SharedLoop(int count) {
    return fmt::format("\n#pragma unroll 1\n    for (int i = row.lane; i < {}; i += kLanes) ",
                       count);
  }

  bool FoldsTogether(const Formula::Step& step) const {
    return step.kind == FormulaNode::kFold &&
           formula_.steps()[step.operands[0]].width / step.width >= kLeastShared;
  }

  // `together` if all of the row's threads take part in each value.
  void Keep(const std::string& name, int width, const std::string& value, bool together = false) {
    if (width == 0) return;
    const bool narrow = width <= kMostKept;
    body_ += narrow ? fmt::format("    float {}[{}];", name, width)
                    : fmt::format("    float* const {} = row.scratch + {};", name,
                                  std::exchange(scratch_, scratch_ + width));
    body_ += fmt::format("{}{}[i] = {};\n{}", narrow || together ? Loop(width) : SharedLoop(width),
                         name, value, narrow ? "" : "    MeetLanes<kLanes>();\n");
  }

  // For value i of `width`.
  std::string Operand(int step, int width) const {
    return fmt::format("n{}(i / {})", step, width / formula_.steps()[step].width);
  }

  std::string At(int buffer, const Places& places) const {
    constexpr std::array kNames = {"row.outputs", "row.coefficients", "uniforms",
                                   "normals",     "row.gradient",     "row.figures"};
    std::string name;
    if (buffer < kFirstColumn) {
      name = kNames.at(buffer);
    } else {
      const Column& column = formula_.columns()[buffer - kFirstColumn];
      const char* const whole = column.type == ColumnType::kUint8 ? "uint8_t" : "int32_t";
      name =
          fmt::format("static_cast<{}*>(row.columns[{}])",
                      column.type == ColumnType::kFloat32 ? "float" : whole,
                      std::ranges::find(columns_, column.name, &Column::name) - columns_.begin());
    }
    if (places.times == 1) return fmt::format("{}[{} + i]", name, places.first);
    return fmt::format("{0}[{1} + i / {2} * {3} + i % {2}]", name, places.first, places.count,
                       places.stride);
  }

  // Statements that return its value i.
  std::string ValueText(const Formula::Step& step) const {
    const char* const scalar = kScalarTexts.at(static_cast<size_t>(step.scalar));
    const int from = step.operands.empty() ? 0 : step.operands[0];
    const int size = formula_.steps()[from].width / step.width;
    switch (step.kind) {
      case FormulaNode::kConstant:
        return fmt::format("return __uint_as_float({:#x}U); /* {} */",
                           std::bit_cast<uint32_t>(step.constant), step.constant);
      case FormulaNode::kRead:
        return fmt::format("return {};", At(step.buffer, step.places));
      case FormulaNode::kIndex:
        return fmt::format("return i % {};", step.places.count);
      case FormulaNode::kFold:
        if (FoldsTogether(step)) {
          return fmt::format(
              "return FoldOverLanes<kLanes, {1}>(row.lane, [&](int j) {{ return n{0}(i * {1} + j); "
              "}}, [](float a, float b) {{ return {2}; }});",
              from, size, scalar);
        }
        return fmt::format(
            "float a = n{0}(i * {1}); {2}{{ const float b = n{0}(i * {1} + j); a = {3}; }} return "
            "a;",
            from, size, Loop(size, "j", 1), scalar);
      case FormulaNode::kRebin:
        return fmt::format("return Rebinned(i, {}, n{}, n{}(0), n{}(0));", step.width, from,
                           step.operands[1], step.operands[2]);
      case FormulaNode::kCountBelow:
        return fmt::format(
            "float sum = 0, count = 0; {}count += Flag((sum += n{}(i * {} + j)) <= n{}(i)); "
            "return count;",
            Loop(size - 1, "j"), from, size, step.operands[1]);
      case FormulaNode::kMap:
        break;
    }
    std::string text;
    for (char letter = 'a'; const int operand : step.operands)
      text += fmt::format("const float {} = {}; ", letter++, Operand(operand, step.width));
    return fmt::format("{}return {};", text, scalar);
  }

  const Formula& formula_;
  const Columns& columns_;
  std::string body_;
  int64_t scratch_ = 0;
};

}  // namespace

int LanesFor(const Formula& formula) {
  const auto wide = [](const Formula::Step& step) { return step.width >= kLeastShared; };
  return std::ranges::any_of(formula.steps(), wide) ? kLeastShared : 1;
}

FormulaSource SourceOf(const std::string& name, const Formula& formula, const Columns& columns) {
  return FormulaWriter(formula, columns).Write(name);
}

FormulaSource ActingSourceOf(const Program& program) {
  const Columns columns = RolloutColumnsOf(program);
  FormulaSource all;
  for (const FormulaSource& each :
       {SourceOf("Act", program.act, columns), SourceOf("Value", program.value, columns),
        SourceOf("Reassess", program.reassess.value_or(Formula()), columns)}) {
    all = {all.text + each.text, std::max(all.scratch, each.scratch)};
  }
  const Distribution& policy = program.policy;
  all.text = fmt::format(
      "struct Formulas {{\n"
      "static constexpr int kChoices = {}, kContinuous = {}, kMaskBytes = {}, kScratch = {};\n"
      "static constexpr bool kValues = {};\n{}}};\n",
      policy.choices, policy.continuous, policy.MaskColumn().width, all.scratch,
      !program.value.results().empty(), all.text);
  return all;
}

}  // namespace hogpen::fused
