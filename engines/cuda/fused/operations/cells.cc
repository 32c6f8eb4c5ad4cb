// Recurrent cells. Only the state's products go step by step. The input's, and the gradients of the
// weights, are one product over all steps.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engines/cuda/fused/jobs/matrix.h"
#include "engines/cuda/fused/jobs/tiled_gemm.h"
#include "engines/cuda/fused/jobs/values.h"
#include "engines/cuda/fused/schedule.h"
#include "gpu/launch.h"

namespace hogpen::fused {
namespace {

// A block takes longer to read more of the state's weights than two launches take.
constexpr int64_t kMostResidentBytes = 512 << 10;

struct CellShape {
  CellShape(const NetworkSpec& spec, const Node& node)
      : name(node.operation == Operation::kGru
                 ? "Gru"
                 : (node.operation == Operation::kLstm ? "Lstm" : "MinGru")),
        multiplies(node.operation != Operation::kMinGru),
        width(node.shape[0]),
        whole(gpu::RoundUp(width, 8)),
        gates(whole * (multiplies ? 3 + (node.operation == Operation::kLstm ? 1 : 0) : 2)),
        steps(spec.sequence),
        sequences(spec.rows / steps),
        restart(static_cast<float>(node.Real("restart", 0))),
        bf16(spec.bf16()),
        resident(!multiplies || gates * whole * (bf16 ? 2 : 4) <= kMostResidentBytes) {}

  // `call` is of Scan.
  Job JobOf(std::vector<Array*> reads, std::vector<Array*> writes,
            std::function<std::string(const JobNames&)> call) const {
    const bool on_chip = multiplies && resident;
    // Few sequences are spread over more blocks, in which each thread has fewer values.
    int in_block = 16;
    while (on_chip && in_block > 4 && 2 * sequences <= in_block * gpu::CurrentLimits().processors)
      in_block /= 2;
    const auto source = [own = *this, run = in_block / 2,
                         call = std::move(call)](const JobNames& names) -> JobSource {
      return {fmt::format("Scan<{}<{}>, {}, {}, {}, {}, Block>(pass, block, {}).{};", own.name,
                          MathFor({.bf16 = own.bf16}), own.width, own.steps, own.resident, run,
                          Literal(own.restart), call(names))};
    };
    return {.kind = Job::kScan,
            .reads = std::move(reads),
            .writes = std::move(writes),
            .source = source,
            .instructions = 10 * static_cast<double>(gates),
            .block_rows =
                steps *
                (on_chip ? in_block : static_cast<int>(std::max<int64_t>(1, 8 * kThreads / whole))),
            .shared_bytes = on_chip ? 16 * ((4 * (gates + whole)) + 96) : 0};
  }

  // A launch for each step, from those rows of one array to those of another.
  std::vector<Launch> Products(Gemm gemm, Array* from, Array* to, const ArrayMemory& memory,
                               gpu::DeviceArena& arena, const GemmLauncher& launcher) const {
    std::vector<Launch> launches;
    gemm.result_stride = steps * to->pitch();
    for (int step = 0; step < steps; ++step) {
      gemm.left = Patches::Plain(memory(from).From(step * from->pitch()), sequences, from->pitch(),
                                 steps * from->pitch());
      gemm.result = memory(to).From(step * to->pitch());
      launches.push_back(launcher(TiledGemm(gemm, arena)));
    }
    return launches;
  }

  const char* name;
  bool multiplies;  // Its state by weights.
  int64_t width;
  int64_t whole;  // With padding.
  int64_t gates;  // Columns of all.
  int steps;
  int sequences;
  float restart;
  bool bf16;
  bool resident;
};

// What the forward pass leaves.
struct CellArrays {
  Array* gates;
  Array* flags;
  Array* previous;
  Array* befores;
  Array* hiddens;
};

Job ForwardJob(Schedule& schedule, const Node& node, const CellShape& cell,
               const CellArrays& arrays, const std::optional<Matrix>& of_state, Array* y) {
  const NetworkSpec& spec = schedule.spec();
  std::vector<Array*> writes = {y, arrays.previous, arrays.befores, arrays.hiddens};
  for (int64_t first = 0; spec.outputs != nullptr && first < node.state; first += cell.width) {
    writes.push_back(schedule.OutputColumns(
        spec.architecture->head_outputs() + node.state_offset + first, cell.width));
  }
  const int64_t result_at = schedule.graph().input().flag_offset() + (4 * (1 + node.state_offset));
  const int64_t carried_at = result_at + (4 * (node.state - cell.width));
  const auto call = [=](const JobNames& names) {
    std::string finish = names.out[0] + ".Set(line, column, result);";
    for (size_t i = 4; i < names.out.size(); ++i)
      finish +=
          fmt::format(" {}.Set(line, column, {});", names.out[i], i == 4 ? "result" : "carried");
    const bool on_chip = of_state && cell.resident;
    const std::string weights = names.pointer(on_chip ? of_state->Fragments(false) : nullptr);
    return fmt::format(
        "Forward({}, {}, {}, {}, {}, {}, {}, {}, {}, [&](int line, int column, "
        "const auto& result, const auto& carried) {{ {} }})",
        result_at, carried_at, names.in[0], names.in[1], names.out[1], names.out[2], names.out[3],
        weights, names.pointer(on_chip ? of_state->Bias() : nullptr), finish);
  };
  Job job = cell.JobOf({arrays.gates, arrays.flags}, std::move(writes), call);
  job.takes_rows = true;
  if (cell.resident) return job;
  job.drive = [=, &arena = schedule.arena()](const ArrayMemory& memory, const StepStart& start,
                                             const GemmLauncher& launcher) -> Launch {
    return {[start, products = cell.Products(of_state->ForwardGemm(), arrays.previous,
                                             arrays.hiddens, memory, arena, launcher)](
                const RowList& rows, cudaStream_t stream) {
              start(-1, rows, stream);
              for (int step = 0; const Launch& product : products) {
                product.start(rows, stream);
                start(step++, rows, stream);
              }
            },
            /*takes_rows=*/true};
  };
  return job;
}

Job BackwardJob(Schedule& schedule, const CellShape& cell, const CellArrays& arrays,
                const std::optional<Matrix>& of_state, Array* of_y, Array* of_gates,
                Array* of_hiddens) {
  Array* const of_previous = schedule.NewArray({cell.width, cell.width, false, true});
  std::vector<Array*> writes = {of_gates};
  if (of_hiddens != of_gates) writes.push_back(of_hiddens);
  if (!cell.resident) writes.insert(writes.end(), {of_previous, schedule.NewArray(*of_previous)});
  const auto call = [=, apart = of_hiddens != of_gates](const JobNames& names) {
    const std::vector<std::string>& out = names.out;
    // A resident cell does not use the last two.
    return fmt::format(
        "Backward({}, {}, {}, {}, {}, {})", fmt::join(names.in, ", "), out[0], out[apart ? 1 : 0],
        out[cell.resident ? 0 : out.size() - 2], out.back(),
        names.pointer(of_state && cell.resident ? of_state->Fragments(true) : nullptr));
  };
  Job job = cell.JobOf({of_y, arrays.gates, arrays.flags, arrays.befores, arrays.hiddens},
                       std::move(writes), call);
  if (cell.resident) return job;
  job.drive = [=, &arena = schedule.arena()](const ArrayMemory& memory, const StepStart& start,
                                             const GemmLauncher& launcher) -> Launch {
    const Gemm gemm = of_state->GemmOf(of_state->columns(), of_state->rows());
    return {[start, products = cell.Products(gemm, of_hiddens, of_previous, memory, arena,
                                             launcher)](const RowList& rows, cudaStream_t stream) {
      for (auto step = static_cast<int>(products.size()); step-- > 0;) {
        start(step, rows, stream);
        if (step > 0) products[step].start(rows, stream);
      }
    }};
  };
  return job;
}

}  // namespace

Value& ScheduleRecurrent(Schedule& schedule, const Node& node) {
  const CellShape cell(schedule.spec(), node);
  Array* const flags = schedule.Flags();
  Value& given = schedule.Input();
  Value& x = schedule.Read(given, {given.order, given.size(), cell.bf16});
  Value& y = schedule.Result(Strided(cell.width), cell.width);
  const Matrix of_input(schedule, node, 0, cell.multiplies ? 2 : 1, x.order, cell.width);
  std::optional<Matrix> of_state;
  if (cell.multiplies) of_state.emplace(schedule, node, 1, 3, y.order, cell.width);
  const Array gates{cell.gates, cell.gates, cell.bf16};
  const CellArrays arrays{schedule.NewArray(gates), flags,
                          schedule.NewArray({cell.width, cell.width, cell.bf16}),
                          schedule.NewArray({cell.width, cell.width}), schedule.NewArray(gates)};
  schedule.Add(of_input.Forward(x.data, arrays.gates));
  schedule.Add(ForwardJob(schedule, node, cell, arrays, of_state, y.data));
  schedule.PlanBackward(y, [&, cell, arrays, of_input, of_state] {
    Array* const of_gates = schedule.NewGradient(arrays.gates);
    Array* const of_hiddens =
        node.operation == Operation::kGru ? schedule.NewGradient(arrays.gates) : of_gates;
    schedule.Add(BackwardJob(schedule, cell, arrays, of_state, y.gradient, of_gates, of_hiddens));
    if (of_state) of_state->Differentiate(schedule, arrays.previous, of_hiddens);
    of_input.Differentiate(schedule, x.data, of_gates);
    if (!x.learned) return;
    Array* const gradient = schedule.NewGradient(x.data);
    schedule.Add(of_input.Back(of_gates, gradient));
    schedule.GiveGradient(x, gradient);
  });
  return y;
}

}  // namespace hogpen::fused
