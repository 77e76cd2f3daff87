// What the commands print, so that `edgert` and `edgert-run` print the same. A report is its
// fields, which --json shows, and its text is made from those. No text ends with a line break.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "edgert/api.h"
#include "edgert/dms/events.h"
#include "edgert/fields.h"
#include "edgert/session.h"
#include "edgert/stream.h"

namespace edgert {

// In ASCII, and byte for byte as Python's json.dumps writes it. An `indent` of 0 gives one line.
// Throws InvalidInput for a tensor, or a number that is not finite.
EDGERT_API std::string to_json(const FieldValue& value, int indent = 0);

// Aligned columns: to the left where the last row has text, and to the right where it has a number.
EDGERT_API std::string table_text(const std::vector<FieldList>& rows);

// A pipeline's result, after the name of its `file`, or else its index and time.
EDGERT_API std::string answer_line(const Result& result, std::string_view file = {});

// Such as "degraded (dark)".
EDGERT_API std::string event_name(const dms::Event& event);
// A line for each event that the frame raised, but for blinks.
EDGERT_API std::vector<std::string> event_lines(const dms::Assessment& judged);

// Every threshold, as the TOML file that --thresholds reads.
EDGERT_API std::string thresholds_text(const dms::Thresholds& thresholds);

// What the frames of a drive add up to.
class EDGERT_API DriveCounts {
 public:
  void add(bool face, const dms::Assessment& judged);
  NamedFields fields() const;

 private:
  std::int64_t faces_ = 0;
  std::int64_t with_speed_ = 0;
  int highest_alert_ = 0;
  std::map<dms::Eyes, std::int64_t> eyes_;
  std::map<dms::EventKind, std::int64_t> events_;
};

// The end of a run. `figures` has the fields of DriveCounts, those of StreamStats, or both, and
// for a live source `source`.
EDGERT_API std::string summary_text(const NamedFields& figures);

struct Inspection {
  NamedFields fields;
  std::string text;
  std::string caveat;  // Why the model itself was not loaded. Empty if it was.
};

// What a model needs, gives and carries. Where its device is missing, its sidecar has to do.
EDGERT_API Inspection inspect(const std::filesystem::path& model, const SessionOptions& options);

// What a benchmark's figures start with. `seconds` has the time of each run after the warm-up.
EDGERT_API NamedFields bench_fields(const Session& session, int warmup,
                                    std::vector<double> seconds);
// `figures` may go on with `stages`, as StreamStats has them, and with `race`.
EDGERT_API std::string bench_text(const NamedFields& figures);

}  // namespace edgert
