#include "learner/server/model_server.h"

#include <algorithm>
#include <string>
#include <utility>

#include "common/clock.h"

namespace hogpen {
namespace {

constexpr double kLongestServerWait = 0.05;

// The index of `spec` among `kinds`, to which it is added if it is new.
int KindOf(const PredictorSpec& spec, std::vector<PredictorSpec>& kinds) {
  const auto found = std::ranges::find_if(kinds, [&](const PredictorSpec& kind) {
    return kind.max_rows == spec.max_rows && kind.weights == spec.weights &&
           kind.reread == spec.reread;
  });
  const auto index = static_cast<int>(found - kinds.begin());
  if (found == kinds.end()) kinds.push_back(spec);
  return index;
}

}  // namespace

ModelServer::ModelServer(const RunContext& run, const RequestMemory& memory, Engine& engine)
    : run_(run), memory_(memory), engine_(engine), buffers_(run.actors()) {
  std::vector<Client> predicting;
  std::vector<Client> training;
  std::vector<PredictorSpec> kinds;
  for (int actor = 0; actor < run.actors(); ++actor) {
    ActorRequests& requests = memory.actors()[actor];
    for (const InputBufferSpec& spec : std::span(requests.buffers).first(requests.buffer_count)) {
      buffers_[actor].push_back(engine.MakeInputBuffer(spec));
      if (spec.residence == Residence::kResident) buffers_[actor].back()->Upload();
    }
    for (Line& line : std::span(requests.lines).first(requests.line_count)) {
      if (const auto* call = std::get_if<PredictorCall>(&line.call)) {
        predicting.push_back({&line, actor, KindOf(call->spec, kinds), call->spec.max_rows});
      } else {
        training.push_back({&line, actor, static_cast<int>(trainers_.size())});
        const auto* const step = std::get_if<TrainerCall>(&line.call);
        trainers_.push_back(step != nullptr ? Training{engine.MakeTrainer(step->spec),
                                                       step->spec.MakeLabels(step->labels.data())}
                                            : Training{.optimizer = engine.MakeOptimizer()});
      }
    }
  }

  const int max_rows = run.server.max_rows;
  MakeLanes(predicting, kinds, max_rows);
  predictions_.emplace(predicting, max_rows, run.server.deadline_seconds);
  trainings_.emplace(training, 1, 0);
}

void ModelServer::MakeLanes(const std::vector<Client>& clients,
                            const std::vector<PredictorSpec>& kinds, int max_rows) {
  lanes_.resize(run_.plan.streams);
  for (Lane& lane : lanes_) {
    for (const PredictorSpec& kind : kinds) {
      auto& sizes = lane.predictors.emplace_back();
      const int alike = std::ranges::count(clients, lane.predictors.size() - 1, &Client::kind);
      const int most = std::clamp(max_rows / kind.max_rows, 1, alike);
      for (int requests = 1; requests < 2 * most; requests *= 2) {
        PredictorSpec spec = kind;
        spec.max_rows *= std::min(requests, most);
        sizes[spec.max_rows] = engine_.MakePredictor(spec);
      }
    }
  }
}

void ModelServer::Start() {
  for (size_t i = 0; i < lanes_.size(); ++i) {
    StartThread("hogpen-serve-" + std::to_string(i), Activity::kInference, *predictions_,
                memory_.predictions(),
                [this, i](const Batch& batch) { Predict(lanes_[i], batch); });
    if (i >= trainers_.size()) continue;
    StartThread("hogpen-train-" + std::to_string(i), Activity::kBackward, *trainings_,
                memory_.trainings(), [this](const Batch& batch) { Train(*batch.front()); });
  }
}

void ModelServer::StartThread(const std::string& name, Activity activity, RequestQueue& queue,
                              Doorbell& bell, const std::function<void(const Batch&)>& serve) {
  gpu::Stream& stream = *streams_.emplace_back(engine_.device().MakeStream());
  const Track track = run_.AddTrack(name);
  threads_.Start(name, [this, activity, track, &queue, &bell, &stream, serve] {
    const std::unique_ptr<gpu::Scope> scope = stream.Enter();
    Batch batch;
    double next_deadline = 0;
    // Whether there is a batch, or a deadline that the wait in progress does not know of.
    const std::function<bool()> has_news = [&] {
      const double known = std::exchange(next_deadline, queue.Take(Now(), batch));
      return !batch.empty() || next_deadline < known || stopping_;
    };
    while (!stopping_) {
      has_news();
      if (batch.empty()) {
        memory_.Await(bell, has_news, std::min(next_deadline - Now(), kLongestServerWait));
      }
      if (batch.empty()) continue;
      track.Switch(activity);
      serve(batch);
      queue.Answer(batch);
      for (const Client* client : batch) memory_.actors()[client->actor].answered.Ring();
      track.Switch(Activity::kWaiting);
    }
  });
}

void ModelServer::Predict(Lane& lane, const Batch& batch) {
  lane.parts.clear();
  int rows = 0;
  for (const Client* client : batch) {
    const auto& call = std::get<PredictorCall>(client->line->call);
    for (const RemoteRows& part : call.parts.first(call.part_count)) {
      lane.parts.push_back({buffers_[client->actor][part.buffer].get(), part.first, part.count});
    }
    rows += call.rows;
  }
  Predictor& predictor = *lane.predictors[batch.front()->kind].lower_bound(rows)->second;
  predictor.Submit(lane.parts);
  predictor.Finish();

  std::span<const float> outputs = predictor.outputs();
  for (const Client* client : batch) {
    const auto& call = std::get<PredictorCall>(client->line->call);
    const size_t count = size_t{1} * call.rows * engine_.model().architecture().outputs();
    std::ranges::copy(outputs.first(count), call.outputs.begin());
    outputs = outputs.subspan(count);
  }
}

void ModelServer::Train(const Client& client) {
  const Training& training = trainers_[client.kind];
  if (const auto* update = std::get_if<OptimizerCall>(&client.line->call)) {
    return training.optimizer->Apply(update->gradient, update->learning_rate);
  }
  auto& call = std::get<TrainerCall>(client.line->call);
  Trainer& trainer = *training.trainer;
  trainer.Submit({.inputs = buffers_[client.actor][call.buffer].get(),
                  .rows = call.rows.first(call.row_count),
                  .predicted = call.predicted,
                  .labels = &*training.labels,
                  .coefficients = call.coefficients,
                  .rates = call.rates});
  trainer.Finish();
  call.result = trainer.result();
  if (call.spec.prioritizes)
    std::ranges::copy(trainer.priorities().first(call.row_count), call.priorities.begin());
  if (!call.gradient.empty()) std::ranges::copy(trainer.gradient(), call.gradient.begin());
}

bool ModelServer::Stop(double seconds) {
  stopping_ = true;
  memory_.predictions().Ring();
  memory_.trainings().Ring();
  return threads_.Join(seconds);
}

}  // namespace hogpen
