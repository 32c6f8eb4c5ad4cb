// The one list of deliberate data races, in the form that ThreadSanitizer asks a program for.
//
// All are writes of whole floats to a SharedModel's buffers, which other threads may be reading or
// writing: an optimizer's step, a move towards the ranks' average, and a refresh of the target
// network or the snapshot. A reader may see a mix of two updates, and an update may be lost.
// Besides, a replay's entry may be rewritten while it is read, and the copy is then thrown away.
// Any other race is a bug.

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" const char* __tsan_default_suppressions() {
  return "race:engines/cpu/kernels/hogwild.cc\n"
         "race:hogpen::Engine::AddToWeights\n"
         "race:hogpen::Engine::CopyWeights\n"
         "race:MoveTarget\n"
         "race:hogpen::Replay::ReadEntry\n"
         "race:KernelOptimizer::Orthogonalize\n";
}
