// The gates of recurrent cells, in torch.nn's order.
#include "engines/cpu/kernels/exponential.h"
#include "engines/cpu/kernels/functions.h"
#include "engines/cpu/kernels/simd.h"

namespace hogpen::cpu::HOGPEN_ISA {
namespace {

// Calls step(the offset in a state, the offset in the first of the gates, part).
template <int Gates, typename Step>
[[gnu::always_inline]] inline void ForEachUnit(int64_t rows, int64_t width, Step step) {
  for (int64_t row = 0; row < rows; ++row) {
    ForEachVector(width, [&](int64_t i, auto part) {
      step((row * width) + i, (row * Gates * width) + i, part);
    });
  }
}

}  // namespace

// The gates are reset, update and new (Cho et al., 2014).
void Gru(const Cell& cell, float* hidden) {
  const Cell c = cell;
  const int64_t w = c.width;
  ForEachUnit<3>(c.rows, w, [&](int64_t at, int64_t gate, auto part) {
    float* const g = c.gates + gate;
    const float* const h = c.hidden_gates + gate;
    const Vector reset = Sigmoid(Load(g) + Load(h));
    const Vector update = Sigmoid(Load(g + w) + Load(h + w));
    const Vector fresh = Tanh(Load(g + (2 * w)) + (reset * Load(h + (2 * w))));
    part.Put(fresh + (update * (Load(c.previous + at) - fresh)), hidden + at);
    part.Put(reset, g);
    part.Put(update, g + w);
    part.Put(fresh, g + (2 * w));
  });
}

void GruBackward(const Cell& cell, float* hidden) {
  const Cell c = cell;
  const int64_t w = c.width;
  ForEachUnit<3>(c.rows, w, [&](int64_t at, int64_t gate, auto part) {
    float* const g = c.gates + gate;
    float* const h = c.hidden_gates + gate;
    const Vector reset = Load(g);
    const Vector update = Load(g + w);
    const Vector fresh = Load(g + (2 * w));
    const Vector dy = Load(hidden + at);
    const Vector dfresh = dy * (1.0F - update) * (1.0F - (fresh * fresh));
    const Vector dupdate = dy * (Load(c.previous + at) - fresh) * update * (1.0F - update);
    const Vector dreset = dfresh * Load(h + (2 * w)) * reset * (1.0F - reset);
    part.Put(dy * update, hidden + at);
    part.Put(dreset, g);
    part.Put(dupdate, g + w);
    part.Put(dfresh, g + (2 * w));
    part.Put(dreset, h);
    part.Put(dupdate, h + w);
    part.Put(dfresh * reset, h + (2 * w));
  });
}

// The gates are update and candidate, and neither depends on the state (Feng et al., 2024).
void MinGru(const Cell& cell, float* hidden) {
  const Cell c = cell;
  ForEachUnit<2>(c.rows, c.width, [&](int64_t at, int64_t gate, auto part) {
    float* const g = c.gates + gate;
    const Vector update = Sigmoid(Load(g));
    const Vector before = Load(c.previous + at);
    part.Put(before + (update * (Load(g + c.width) - before)), hidden + at);
    part.Put(update, g);
  });
}

void MinGruBackward(const Cell& cell, float* hidden) {
  const Cell c = cell;
  ForEachUnit<2>(c.rows, c.width, [&](int64_t at, int64_t gate, auto part) {
    float* const g = c.gates + gate;
    const Vector update = Load(g);
    const Vector change = Load(g + c.width) - Load(c.previous + at);
    const Vector dy = Load(hidden + at);
    part.Put(dy * (1.0F - update), hidden + at);
    part.Put(dy * change * update * (1.0F - update), g);
    part.Put(dy * update, g + c.width);
  });
}

// The gates are input, forget, cell and output (Hochreiter and Schmidhuber, 1997).
void Lstm(const Cell& cell, float* hidden) {
  const Cell c = cell;
  const int64_t w = c.width;
  ForEachUnit<4>(c.rows, w, [&](int64_t at, int64_t gate, auto part) {
    float* const g = c.gates + gate;
    const float* const h = c.hidden_gates + gate;
    const Vector input = Sigmoid(Load(g) + Load(h));
    const Vector forget = Sigmoid(Load(g + w) + Load(h + w));
    const Vector fresh = Tanh(Load(g + (2 * w)) + Load(h + (2 * w)));
    const Vector output = Sigmoid(Load(g + (3 * w)) + Load(h + (3 * w)));
    const Vector next = (forget * Load(c.previous + at)) + (input * fresh);
    part.Put(next, c.cells + at);
    part.Put(output * Tanh(next), hidden + at);
    part.Put(input, g);
    part.Put(forget, g + w);
    part.Put(fresh, g + (2 * w));
    part.Put(output, g + (3 * w));
  });
}

void LstmBackward(const Cell& cell, const float* hidden, float* cells) {
  const Cell c = cell;
  const int64_t w = c.width;
  ForEachUnit<4>(c.rows, w, [&](int64_t at, int64_t gate, auto part) {
    float* const g = c.gates + gate;
    const Vector input = Load(g);
    const Vector forget = Load(g + w);
    const Vector fresh = Load(g + (2 * w));
    const Vector output = Load(g + (3 * w));
    const Vector shown = Tanh(Load(c.cells + at));
    const Vector dy = Load(hidden + at);
    const Vector dnext = Load(cells + at) + (dy * output * (1.0F - (shown * shown)));
    part.Put(dnext * forget, cells + at);
    part.Put(dnext * fresh * input * (1.0F - input), g);
    part.Put(dnext * Load(c.previous + at) * forget * (1.0F - forget), g + w);
    part.Put(dnext * input * (1.0F - (fresh * fresh)), g + (2 * w));
    part.Put(dy * shown * output * (1.0F - output), g + (3 * w));
  });
}

}  // namespace hogpen::cpu::HOGPEN_ISA
