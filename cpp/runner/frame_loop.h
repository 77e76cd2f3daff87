// What `run` and `dms` share: a source's flags, the loop over its results, and the summary.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "arguments.h"
#include "edgert/stream.h"
#include "outputs.h"
#include "sources/source.h"

namespace edgert::runner {

Flags source_flags();

struct RunSummary {
  NamedFields figures;
  std::optional<std::string> fault;  // Why the run is incomplete.
};

class FrameLoop {
 public:
  // Takes the results that hold no error, and adds the rest of their lines' fields.
  using Describe = std::function<void(const Result&, Fields&)>;

  // Opens `source`. `outputs` and `inputs` are the command's other files, which are checked here.
  FrameLoop(const Arguments& arguments, const std::string& source, const FileKind& lines,
            std::vector<Output> outputs, std::vector<std::filesystem::path> inputs);

  const Source& source() const { return source_; }
  bool writes_lines() const { return lines_.is_wanted(); }

  // Takes every frame that can be read. Throws the fault only if none was processed.
  RunSummary run(std::shared_ptr<Task> task, const Describe& describe);
  // Puts the lines in place, once the command's other files are.
  void finish() { lines_.finish(); }

 private:
  void take_results(Stream& stream, const Describe& describe);
  NamedFields line_of(const Result& result, const Describe& describe);

  const Arguments& arguments_;
  Source source_;
  LineLog lines_;
  std::optional<std::string> fault_;
  double latest_ = -kNever;  // The timestamp of the latest frame.
};

// `first` leads the figures. Then throws the run's fault, if it had one.
void print_summary(const Arguments& arguments, NamedFields first, RunSummary summary);

}  // namespace edgert::runner
