#include "gpu/trace/cupti_feed.h"

#include <cupti.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "common/error.h"

namespace hogpen::gpu {
namespace {

constexpr size_t kBufferBytes = size_t{4} << 20;

// CUPTI_ACTIVITY_KIND_KERNEL would serialize the streams, and CUPTI_ACTIVITY_KIND_GRAPH_TRACE would
// hide the kernels inside graphs.
constexpr std::array kKinds = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                               CUPTI_ACTIVITY_KIND_MEMSET};

struct Delivery {
  std::mutex mutex;  // Guards the rest.
  const WorkSink* sink = nullptr;
  int64_t lost = 0;
};

// CUPTI's buffer callbacks take no argument of ours, and its thread may call them during exit, so
// this is global and has nothing to destroy.
Delivery& TheDelivery() {
  static Delivery delivery;
  return delivery;
}

void Check(CUptiResult result, const std::string& action) {
  if (result == CUPTI_SUCCESS) return;
  const char* name = nullptr;
  cuptiGetResultString(result, &name);
  throw RunError("CUPTI would not " + action + ": " + (name != nullptr ? name : "unknown error"));
}

const char* CopyName(uint8_t kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
      return "copy to device";
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
      return "copy to host";
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
      return "copy on device";
    default:
      return "copy";
  }
}

template <typename Record>
Work MakeWork(const Record& record, WorkKind kind, const char* name, uint64_t bytes) {
  return {.kind = kind,
          .name = name != nullptr ? name : "kernel",
          .begin = static_cast<int64_t>(record.start),
          .end = static_cast<int64_t>(record.end),
          .stream = record.streamId,
          .bytes = static_cast<int64_t>(bytes)};
}

std::optional<Work> ToWork(const CUpti_Activity& record) {
  switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: {
      const auto& kernel = reinterpret_cast<const CUpti_ActivityKernel10&>(record);
      return MakeWork(kernel, WorkKind::kKernel, kernel.name, 0);
    }
    case CUPTI_ACTIVITY_KIND_MEMCPY: {
      const auto& copy = reinterpret_cast<const CUpti_ActivityMemcpy6&>(record);
      return MakeWork(copy, WorkKind::kCopy, CopyName(copy.copyKind), copy.bytes);
    }
    case CUPTI_ACTIVITY_KIND_MEMSET: {
      const auto& fill = reinterpret_cast<const CUpti_ActivityMemset4&>(record);
      return MakeWork(fill, WorkKind::kFill, "fill", fill.bytes);
    }
    default:
      return std::nullopt;
  }
}

uint64_t CUPTIAPI Timestamp() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// CUPTI owns the buffer until it passes it to TakeBuffer. Given none, it counts records as lost.
void CUPTIAPI LendBuffer(uint8_t** buffer, size_t* size, size_t* max_records) {
  *buffer = static_cast<uint8_t*>(std::calloc(kBufferBytes, 1));
  *size = *buffer != nullptr ? kBufferBytes : 0;
  *max_records = 0;  // As many as fit.
}

void CUPTIAPI TakeBuffer(CUcontext context, uint32_t stream, uint8_t* buffer, size_t /*size*/,
                         size_t used) {
  const std::unique_ptr<uint8_t, decltype(&std::free)> owner(buffer, &std::free);
  Delivery& delivery = TheDelivery();
  const std::scoped_lock lock(delivery.mutex);
  if (delivery.sink == nullptr) return;
  CUpti_Activity* record = nullptr;
  while (used > 0 && cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS) {
    const std::optional<Work> work = ToWork(*record);
    // A forced flush also returns unfinished work, which lacks a time.
    if (work && work->begin > 0 && work->end >= work->begin) (*delivery.sink)(*work);
  }
  size_t lost = 0;
  if (cuptiActivityGetNumDroppedRecords(context, stream, &lost) == CUPTI_SUCCESS) {
    delivery.lost += static_cast<int64_t>(lost);
  }
}

void CUPTIAPI Ignore(void* /*user*/, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId /*id*/,
                     const void* /*data*/) {}

// Claims CUPTI for this process. It fails if a profiler has done so, before anything has disturbed
// that profiler.
class Subscription {
 public:
  explicit Subscription(WorkSink sink) : sink_(std::move(sink)) {
    Check(cuptiSubscribe(&handle_, Ignore, nullptr), "start");
    DeliverTo(&sink_);
  }
  Subscription(const Subscription&) = delete;
  Subscription& operator=(const Subscription&) = delete;
  ~Subscription() {
    for (const CUpti_ActivityKind kind : kKinds) cuptiActivityDisable(kind);
    DeliverTo(nullptr);
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);  // Frees the buffers.
    cuptiUnsubscribe(handle_);
  }

 private:
  static void DeliverTo(const WorkSink* sink) {
    const std::scoped_lock lock(TheDelivery().mutex);
    TheDelivery().sink = sink;
    TheDelivery().lost = 0;
  }

  WorkSink sink_;
  CUpti_SubscriberHandle handle_ = nullptr;
};

class CuptiFeed final : public WorkFeed {
 public:
  explicit CuptiFeed(WorkSink sink) : subscription_(std::move(sink)) {
    Check(cuptiActivityRegisterTimestampCallback(Timestamp), "use the run's clock");
    Check(cuptiActivityRegisterCallbacks(LendBuffer, TakeBuffer), "take buffers");
    SetEnabled(true);
  }

  void SetEnabled(bool enabled) override {
    for (const CUpti_ActivityKind kind : kKinds) {
      Check(enabled ? cuptiActivityEnable(kind) : cuptiActivityDisable(kind),
            enabled ? "record" : "stop recording");
    }
  }

  int64_t Flush() override {
    // Without force, one unfinished kernel would hold back its whole buffer.
    Check(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED), "hand over its records");
    const std::scoped_lock lock(TheDelivery().mutex);
    return TheDelivery().lost;
  }

 private:
  Subscription subscription_;
};

}  // namespace

std::unique_ptr<WorkFeed> OpenCuptiFeed(WorkSink sink) {
  return std::make_unique<CuptiFeed>(std::move(sink));
}

}  // namespace hogpen::gpu
