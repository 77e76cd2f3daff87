// The fields of results and of statistics.
#include "edgert/error.h"
#include "edgert/stream.h"

namespace edgert {

void add_fields(Fields& fields, const Result& result) {
  fields.add("index", result.index);
  fields.add("dropped", result.dropped, Shown::kInMessages);
  fields.add("timestamp", result.timestamp);
  fields.add("latency", result.latency, Shown::kInMessages);
}

void add_error_field(Fields& fields, const std::exception_ptr& error) {
  fields.add("error", message_of(error));
}

void add_fields(Fields& fields, const StreamStats& stats) {
  fields.add("submitted", stats.submitted);
  fields.add("processed", stats.processed);
  fields.add("dropped", stats.dropped);
  fields.add("failed", stats.failed);
  fields.add("in_flight", stats.in_flight);
  const auto column = [&](std::string_view name, double StageStats::* figure) {
    return Column{name, name, list_of(stats.stages, figure)};
  };
  fields.add_named_table(
      "stages", {{"stage", "stages", list_of(stats.stages, &StageStats::stage)},
                 {"count", "counts", list_of(stats.stages, &StageStats::count), Shown::kInLines},
                 column("mean_ms", &StageStats::mean_ms),
                 column("p50_ms", &StageStats::p50_ms),
                 column("p95_ms", &StageStats::p95_ms),
                 column("p99_ms", &StageStats::p99_ms),
                 column("max_ms", &StageStats::max_ms)});
}

}  // namespace edgert
