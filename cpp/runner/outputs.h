// All of the program's writing, by the rules of docs/files.md.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "edgert/fields.h"

namespace edgert::runner {

// One kind of output, and how to know a file that edgert wrote as such.
struct FileKind {
  std::string_view name;    // With its article.
  std::string_view start;   // Of the file.
  std::string_view fields;  // For a log: its first line has one of these, unless it is cut off.

  bool is_log() const { return !fields.empty(); }
  bool recognises(const std::filesystem::path& path) const;
};

inline constexpr FileKind kAnswersLog{"a log of answers", R"({"index": )",
                                      "topk boxes classes outputs error"};
inline constexpr FileKind kFramesLog{"a log of a drive's frames", R"({"index": )", "perclos error"};
inline constexpr FileKind kEventsLog{"a log of events", R"({"kind": )", "raised"};
inline constexpr FileKind kTraceFile{"a trace", "{\"traceEvents\":[\n", ""};

struct Output {
  std::filesystem::path path;  // Empty where it was not asked for, and "-" for stdout.
  FileKind kind;
};

// Throws InvalidInput unless each output is new, empty, or what edgert wrote as its kind.
// `overwrite` gives up any other file too, but never one of `inputs`, which are files and folders.
void check_outputs(const std::vector<Output>& outputs,
                   const std::vector<std::filesystem::path>& inputs, bool overwrite);

// A file in a private folder beside its place. Unless it is committed, nothing changes.
class Draft {
 public:
  explicit Draft(const std::filesystem::path& target);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  int descriptor() const { return descriptor_; }  // Lasts as long as the draft.
  // It takes the mode and the owner of what it replaces.
  void commit();

 private:
  std::filesystem::path target_;
  std::filesystem::path folder_;
  int descriptor_ = -1;
};

void write_whole(const std::filesystem::path& path, std::string_view content);

// JSON Lines that grow by whole lines. The file is not touched until begin(), or the first line.
class LineLog {
 public:
  // With `grows`, lines are added to an earlier log of their kind. Without it, an earlier file
  // stays until finish().
  LineLog(Output output, bool grows) : output_(std::move(output)), grows_(grows) {}
  LineLog(const LineLog&) = delete;
  LineLog& operator=(const LineLog&) = delete;
  ~LineLog();

  bool is_wanted() const { return !output_.path.empty(); }
  void begin();
  void write(NamedFields fields);
  void finish();

 private:
  Output output_;
  bool grows_;
  std::optional<Draft> draft_;
  int descriptor_ = -1;
};

}  // namespace edgert::runner
