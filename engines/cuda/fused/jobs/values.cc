#include "engines/cuda/fused/jobs/values.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "common/spaces/table.h"
#include "engines/cuda/fused/formula_source.h"
#include "gpu/launch.h"

namespace hogpen::fused {

std::string Literal(float value) {
  return fmt::format("__uint_as_float({:#x}U /* {} */)", std::bit_cast<uint32_t>(value), value);
}

std::string Literal(const Activation& activation) {
  return fmt::format("Activation{{Activation::Kind{{{}}}, {}, {}}}",
                     static_cast<int>(activation.kind), Literal(activation.a),
                     Literal(activation.b));
}

const char* MathFor(const Array& result) { return result.bf16 ? "RoughMath" : "ExactMath"; }

Job ElementwiseJob(std::string expression, std::vector<Array*> reads, Array* result,
                   double instructions) {
  return {.reads = std::move(reads),
          .writes = {result},
          .source = [expression = std::move(expression)](const JobNames& names) -> JobSource {
            return {fmt::format(fmt::runtime(expression), names.in.front(), names.in.back())};
          },
          .instructions = (1 + instructions) * static_cast<double>(result->size)};
}

Job CopyJob(Array* from, Array* to) { return ElementwiseJob("{0}", {from}, to, 0); }

Job SumJob(Array* a, Array* b, Array* result) {
  Job job = ElementwiseJob("{0} + {1}", {a, b}, result, 2);
  job.epilogue = {Epilogue::kSum};
  return job;
}

Job ColumnSumsJob(std::vector<Array*> factors, TrainedVector vector, WeightForms& forms) {
  const Array shape = *factors[0];
  const auto source = [shape, vector = std::move(vector),
                       &forms](const JobNames& names) -> JobSource {
    return {.step = fmt::format("{}.Add(block, {});", names.own, fmt::join(names.in, ", ")),
            .before =
                fmt::format("ColumnSums<Block, {}, {}> {};", shape.each(), shape.width, names.own),
            .after = fmt::format(
                "{}.Write(block, {});", names.own,
                names.pointer(forms.Parts(vector.tensor, {0}, vector.places, names.parts)))};
  };
  const auto instructions = static_cast<double>(2 * shape.size * std::ssize(factors));
  return {.kind = Job::kSums,
          .reads = std::move(factors),
          .source = source,
          .instructions = instructions,
          .registers = static_cast<int>(8 * gpu::Blocks(shape.width, 8 * kThreads))};
}

Job LossJob(const Formula& loss, Array* outputs, Array* gradient, Array* floats) {
  // Of a column that a thread keeps in registers while the network goes forward.
  constexpr int64_t kMostWords = 4;
  std::string type = "LossRows<Loss, Block";
  for (const Column& column : loss.columns()) {
    const bool kept = column.type != ColumnType::kUint8 && column.width <= kMostWords;
    type += fmt::format(", {}", kept ? column.width : 0);
  }
  const auto source = [type](const JobNames& names) -> JobSource {
    return {.step = fmt::format("{}.Add(block, {}, {}, {});", names.own, names.in[0], names.out[1],
                                names.sink),
            .before = fmt::format("{}> {}(pass.loss, block);", type, names.own),
            .each_round = names.own + ".StartRound(block);",
            .after = names.own + ".Finish();"};
  };
  return {.kind = Job::kLoss,
          .reads = {outputs},
          .writes = {gradient, floats},
          .source = source,
          .instructions = 4 * static_cast<double>(LanesFor(loss) * loss.steps().size()),
          .lanes = LanesFor(loss)};
}

}  // namespace hogpen::fused
