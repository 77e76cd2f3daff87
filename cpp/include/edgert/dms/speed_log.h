#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "edgert/api.h"
#include "edgert/dms/events.h"

namespace edgert::dms {

// A vehicle's speed during a recording, from a CSV file of seconds and km/h. The seconds are on the
// frames' clock. docs/dms-formats.md has the file's rules. Copies share the rows.
class EDGERT_API SpeedLog {
 public:
  struct Row {
    double time = 0;
    double kmh = 0;
  };

  // Throws FileNotFound, or InvalidInput with the line that cannot be read.
  explicit SpeedLog(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }  // Absolute.
  // Sets speed_kmh and speed_age from the latest row at the signals' timestamp, or unsets them if
  // there is none. Throws InvalidInput if the rows are days away, and so on another clock.
  void fill(Signals& signals) const;

 private:
  std::filesystem::path path_;
  std::shared_ptr<const std::vector<Row>> rows_;
};

}  // namespace edgert::dms
