// An opened source of frames, of any kind.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "sources/driver.h"
#include "sources/link.h"

namespace edgert::runner {

class Source {
 public:
  // Takes what the command line gives as SOURCE. Throws Error, and Interrupted.
  Source(const std::string& given, SourceOptions options);

  const std::string& name() const { return name_; }  // Never with a password.
  bool is_picture() const { return is_picture_; }
  // For a recording: its frames will get the time of their reading.
  bool lacks_times() const { return lacks_times_; }
  std::optional<double> fps() const { return options_.fps ? options_.fps : driver_->fps; }
  // Null for a recording.
  const Link* link() const { return link_.get(); }

  // Its frame has the time, colours and turn that the options ask for. Unset at the end. A
  // damaged file gives every frame that can be read, and then throws InvalidInput.
  std::optional<Capture> next();

 private:
  void open_raw(const std::string& path);
  void open_file(const std::string& path);
  void open_live(ModuleRequest::Kind kind, const std::string& place);
  void refuse_options_but(std::string_view taken) const;

  std::string name_;
  SourceOptions options_;
  std::unique_ptr<Driver> driver_;
  std::unique_ptr<Link> link_;
  std::optional<Capture> first_;
  std::int64_t index_ = 0;
  bool is_picture_ = false;
  bool lacks_times_ = false;
};

}  // namespace edgert::runner
