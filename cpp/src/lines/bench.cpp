// The report of `bench`.
#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "edgert/error.h"
#include "edgert/lines.h"
#include "lines/figures.h"

namespace edgert {
namespace {

// Between the two nearest values, as NumPy has it.
double percentile_of(const std::vector<double>& sorted, double share) {
  const double place = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  const double step = sorted[std::min(below + 1, sorted.size() - 1)] - sorted[below];
  return sorted[below] + step * (place - static_cast<double>(below));
}

}  // namespace

NamedFields bench_fields(const Session& session, int warmup, std::vector<double> seconds) {
  if (seconds.empty()) throw InvalidInput("a benchmark needs a timed run");
  std::sort(seconds.begin(), seconds.end());
  const double mean =
      std::accumulate(seconds.begin(), seconds.end(), 0.0) / static_cast<double>(seconds.size());
  NamedFields figures = lines::placement_fields(session);
  figures.insert(figures.begin(), {"model", session.path().string()});
  figures.insert(figures.end(), {{"threads", session.options().threads},
                                 {"warmup", warmup},
                                 {"runs", static_cast<std::int64_t>(seconds.size())},
                                 {"mean_ms", 1e3 * mean},
                                 {"p50_ms", 1e3 * percentile_of(seconds, 0.5)},
                                 {"p95_ms", 1e3 * percentile_of(seconds, 0.95)},
                                 {"p99_ms", 1e3 * percentile_of(seconds, 0.99)},
                                 {"fps", 1 / mean}});
  return figures;
}

std::string bench_text(const NamedFields& figures) {
  const auto figure = [&](std::string_view name) { return lines::text_at(figures, name); };
  std::string text = concat(figure("model"), " on ", figure("device"), ", ", figure("threads"),
                            " thread(s): ", figure("warmup"), " warm-up and ", figure("runs"),
                            " timed runs\n", table_text(lines::placement_rows(figures)), "\n");
  if (figure("emulated") == "true") text += "Emulator time, which says nothing of a chip:\n";
  lines::Rows times{lines::time_names(), lines::times_of(figures)};
  times[0].emplace_back("fps");
  times[1].push_back(lines::at(figures, "fps"));
  text += table_text(times);
  if (lines::find(figures, "stages") != nullptr)
    text += "\n\n" + lines::stage_table(lines::group_at(figures, "stages"));
  if (lines::find(figures, "race") != nullptr) {
    const NamedFields& race = lines::group_at(figures, "race");
    text += concat("\n\nIn turns: edgert ", lines::text_at(race, "edgert_ms"), " ms, onnxruntime ",
                   lines::text_at(race, "onnxruntime_ms"), " ms (",
                   lines::fixed(lines::number_of(lines::at(race, "speedup")), 2), "x)");
  }
  return text;
}

}  // namespace edgert
