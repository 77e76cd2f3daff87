#include "outputs.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>
#include <set>

#include "console.h"
#include "edgert/error.h"
#include "edgert/lines.h"
#include "ending.h"
#include "text.h"

namespace edgert::runner {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLongestLine = 1 << 20;
constexpr int kMostLinks = 40;  // Linux's own limit.

[[noreturn]] void fail_to_write(const fs::path& path, int error = errno) {
  throw Error(text("cannot write ", path.string(), ": ", std::strerror(error)));
}

// Opening a name such as /dev/stdout anew would start again at the top of a file that >> opened.
std::optional<int> descriptor_named(fs::path path) {
  std::error_code failure;
  const fs::path descriptors = fs::canonical("/proc/self/fd", failure);
  for (int links = 0; links < kMostLinks && fs::is_symlink(path, failure); ++links) {
    const fs::path folder = fs::canonical(fs::absolute(path).parent_path(), failure);
    if (folder == descriptors) {
      const std::optional<int> number = to_number<int>(path.filename());
      return number == STDOUT_FILENO ? results_descriptor() : number;
    }
    path = folder / fs::read_symlink(path);
  }
  return std::nullopt;
}

std::optional<struct stat> status_of(const fs::path& path) {
  struct stat status{};
  const std::optional<int> descriptor = descriptor_named(path);
  const int failed = descriptor ? fstat(*descriptor, &status) : stat(path.c_str(), &status);
  return failed != 0 ? std::nullopt : std::optional(status);
}

// Through links, even to a file that is not there yet.
fs::path real_place(const fs::path& path) {
  fs::path place = fs::absolute(path);
  std::error_code failure;
  for (int links = 0; links < kMostLinks && fs::is_symlink(place, failure); ++links)
    place = place.parent_path() / fs::read_symlink(place);
  place = fs::weakly_canonical(place, failure);
  if (failure) fail_to_write(path, failure.value());
  return place;
}

// What all the names of one file share.
std::string identity_of(const fs::path& path) {
  const std::optional<struct stat> status = status_of(path);
  return status ? text(status->st_dev, ":", status->st_ino) : real_place(path).string();
}

bool is_stream(const fs::path& path) {
  const std::optional<struct stat> status = status_of(path);
  return descriptor_named(path) ||
         (status && (S_ISFIFO(status->st_mode) || S_ISCHR(status->st_mode)));
}

bool has_content(const fs::path& path) {
  const std::optional<struct stat> status = status_of(path);
  return status && status->st_size > 0;
}

void require_folder_for(const fs::path& path) {
  fs::path nearest = real_place(path).parent_path();
  while (!status_of(nearest)) nearest = nearest.parent_path();
  if (!fs::is_directory(nearest))
    throw InvalidInput(
        text("cannot write ", path.string(), ": ", nearest.string(), " is not a folder"));
}

void make_folder_for(const fs::path& path) {
  std::error_code failure;
  fs::create_directories(real_place(path).parent_path(), failure);
  if (failure) fail_to_write(path, failure.value());
}

bool is_whole_object(std::string_view line) {
  int depth = 0;
  bool in_text = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == '\0') return false;
    if (line[at] == '"') in_text = !in_text;
    if (!in_text) depth += (line[at] == '{' ? 1 : 0) - (line[at] == '}' ? 1 : 0);
    if (line[at] == '\\') ++at;
  }
  return line.front() == '{' && line.back() == '}' && depth == 0;
}

// A power cut can leave half a line, or zeros, which would stop a replay in the middle.
void end_last_line(const fs::path& path, int descriptor) {
  std::ifstream file(path, std::ios::binary);
  const auto size = static_cast<off_t>(fs::file_size(path));
  std::string rest;
  off_t start = size;
  for (std::size_t newline = std::string::npos; start > 0 && newline == std::string::npos;) {
    rest.resize(std::min<off_t>(start, kLongestLine));
    start -= static_cast<off_t>(rest.size());
    if (!file.seekg(start).read(rest.data(), static_cast<std::streamsize>(rest.size())))
      fail_to_write(path, EIO);
    newline = rest.rfind('\n');
    rest.erase(0, newline + 1);
    start += static_cast<off_t>(newline + 1);
  }
  if (start == size) return;
  const bool is_whole = start + static_cast<off_t>(rest.size()) == size && is_whole_object(rest);
  if (is_whole ? write_all(descriptor, "\n") != 1 : ftruncate(descriptor, start) != 0)
    fail_to_write(path);
}

}  // namespace

bool FileKind::recognises(const fs::path& path) const {
  std::string head(kLongestLine, '\0');
  head.resize(std::ifstream(path, std::ios::binary).read(head.data(), kLongestLine).gcount());
  if (!begins(head, start)) return false;
  if (!is_log()) return true;
  const std::string line = head.substr(0, head.find('\n'));
  const std::vector<std::string> names = parts_of(fields, " ");
  return (line == head && line.back() != '}') ||
         std::any_of(names.begin(), names.end(),
                     [&](const std::string& each) { return holds(line, text('"', each, "\": ")); });
}

void check_outputs(const std::vector<Output>& outputs, const std::vector<fs::path>& inputs,
                   bool overwrite) {
  std::set<std::string> taken;
  std::set<std::string> in_folders;
  for (const fs::path& input : inputs) {
    const fs::path path = input == "-" ? "/dev/stdin" : input;
    std::error_code no_such;
    if (fs::is_regular_file(path, no_such)) taken.insert(identity_of(path));
    for (const auto& entry : fs::directory_iterator(path, no_such))
      in_folders.insert(identity_of(entry));
  }
  for (const Output& output : outputs) {
    const fs::path& path = output.path;
    if (path.empty() || path == "-") continue;
    const std::string name = path.string();
    const std::string is_taken = name + " is already an input or output; choose another name";
    if (!taken.insert(identity_of(path)).second) throw InvalidInput(is_taken);
    if (output.kind.is_log() && is_stream(path)) continue;
    if (const auto status = status_of(path);
        is_stream(path) || (status && !S_ISREG(status->st_mode)))
      throw InvalidInput(text("cannot write ", name, ": it is not a regular file"));
    require_folder_for(path);
    if (!has_content(path) || output.kind.recognises(path)) continue;
    if (in_folders.count(identity_of(path)) != 0) throw InvalidInput(is_taken);
    if (overwrite) continue;
    throw InvalidInput(text(name, " exists, and is not known as ", output.kind.name,
                            " that edgert wrote; choose another name, or give --overwrite to "
                            "replace it"));
  }
}

Draft::Draft(const fs::path& target) : target_(real_place(target)) {
  make_folder_for(target_);
  std::string folder = target_.parent_path() / ".partial-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) fail_to_write(target);
  folder_ = folder;
  descriptor_ = open((folder_ / "draft").c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (descriptor_ >= 0) return;
  const int error = errno;
  rmdir(folder_.c_str());
  fail_to_write(target, error);
}

Draft::~Draft() {
  close(descriptor_);
  if (folder_.empty()) return;
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

void Draft::commit() {
  if (folder_.empty()) return;
  if (const std::optional<struct stat> earlier = status_of(target_)) {
    // Else a power cut could leave neither the old file nor the new.
    if (fsync(descriptor_) != 0) fail_to_write(target_);
    // Only root can give a file away, and some file systems have no owners or modes.
    [[maybe_unused]] const int refusals =
        fchown(descriptor_, -1, earlier->st_gid) + fchown(descriptor_, earlier->st_uid, -1);
    fchmod(descriptor_, earlier->st_mode & 0777);
  }
  if (rename((folder_ / "draft").c_str(), target_.c_str()) != 0) fail_to_write(target_);
  rmdir(folder_.c_str());
  folder_.clear();
}

void write_whole(const fs::path& path, std::string_view content) {
  Draft draft(path);
  if (write_all(draft.descriptor(), content) < content.size()) fail_to_write(path);
  draft.commit();
}

LineLog::~LineLog() {
  if (descriptor_ >= 0) close(descriptor_);
}

void LineLog::begin() {
  const fs::path& path = output_.path;
  if (descriptor_ >= 0 || path.empty() || path == "-") return;
  const bool has_earlier = !is_stream(path) && has_content(path);
  std::optional<int> held = descriptor_named(path);
  if (has_earlier && !(grows_ && output_.kind.recognises(path))) {
    held = draft_.emplace(path).descriptor();
    if (grows_) draft_->commit();
  }
  if (!held) make_folder_for(path);
  descriptor_ = held ? fcntl(*held, F_DUPFD_CLOEXEC, 0)
                     : open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail_to_write(path);
  if (has_earlier && !held) end_last_line(path, descriptor_);
}

void LineLog::write(NamedFields fields) {
  if (!is_wanted()) return;
  std::string line = to_json(std::move(fields));
  if (output_.path == "-") return print(line);
  begin();
  const std::size_t written = write_all(descriptor_, line += '\n');
  if (written == line.size()) return;
  const int error = errno;
  if (error == EPIPE) throw Signalled(SIGPIPE);
  // The disk is full, so the part of the line that fitted is taken back.
  if (const off_t end = lseek(descriptor_, -static_cast<off_t>(written), SEEK_CUR);
      written > 0 && end >= 0 && ftruncate(descriptor_, end) != 0) {
    fail_to_write(output_.path);
  }
  fail_to_write(output_.path, error);
}

void LineLog::finish() {
  if (draft_) draft_->commit();
}

}  // namespace edgert::runner
