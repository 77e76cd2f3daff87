#include "inputs.h"

#include <algorithm>
#include <fstream>
#include <set>

#include "edgert/error.h"
#include "edgert/manifest.h"
#include "text.h"

namespace edgert::runner {
namespace {

constexpr std::uintmax_t kLargestText = 16 << 20;

void replace_all(std::string& whole, std::string_view part, std::string_view other) {
  for (std::size_t at = 0; (at = whole.find(part, at)) != std::string::npos; at += other.size())
    whole.replace(at, part.size(), other);
}

bool are_plain_names(const std::vector<std::string>& lines) {
  const auto count = [&](const auto& is_such) -> std::size_t {
    return std::count_if(lines.begin(), lines.end(), is_such);
  };
  const auto is_markup = [](const std::string& line) {
    return line.find_first_of("{}[]<>=:\t`\x1a") != std::string::npos ||
           holds("#-", line.substr(0, 1)) || line.size() > 1000;
  };
  const auto is_numbered = [](const std::string& line) {
    return std::isdigit(line.front() & 0xff) != 0 || std::isdigit(line.back() & 0xff) != 0;
  };
  const auto is_row = [](const std::string& line) {
    return line.find_first_of(",;|") != std::string::npos;
  };
  return count(is_markup) == 0 && 2 * count(is_numbered) < lines.size() &&
         count(is_row) < lines.size();
}

// The name and the number of a line of TOML that has no comment.
std::pair<std::string, double> threshold_in(const std::string& line) {
  if (line[0] == '[')
    throw InvalidInput(text(line, " is a table, but thresholds stand at the top level"));
  std::vector<std::string> sides = parts_of(line, "=");
  std::string& name = sides[0];
  if (name.size() > 2 && name.front() == name.back() && holds("\"'", name.substr(0, 1)))
    name = name.substr(1, name.size() - 2);
  replace_all(sides.back(), "_", "");
  const std::optional<double> value = to_number<double>(sides.back());
  if (sides.size() != 2 || !value) throw InvalidInput(text("'", line, "' is not NAME = NUMBER"));
  return {name, *value};
}

}  // namespace

void require_file(const std::filesystem::path& path, const std::string& what) {
  const std::string named = text("the ", what, " ", path.string());
  std::error_code failure;
  const std::filesystem::file_status status = std::filesystem::status(path, failure);
  if (status.type() == std::filesystem::file_type::not_found)
    throw FileNotFound(named + " does not exist");
  const auto refuse = [&](const std::string& why) {
    throw InvalidInput(text("cannot read ", named, ": ", why));
  };
  if (failure) refuse(failure.message());
  if (!is_regular_file(status)) refuse("it is not a regular file");
  if (file_size(path) == 0) refuse("the file is empty");
  if (!std::ifstream(path)) refuse("permission is denied");
}

std::string read_text(const std::filesystem::path& path, const std::string& what) {
  require_file(path, what);
  const std::string cannot = text("cannot read the ", what, " ", path.string(), ": ");
  if (file_size(path) > kLargestText) throw InvalidInput(cannot + "it is larger than 16 MiB");
  std::string content = text(std::ifstream(path, std::ios::binary).rdbuf());
  if (content.find('\0') != std::string::npos)
    throw InvalidInput(cannot + "it is not text in UTF-8; save it in that encoding");
  replace_all(content, "\xef\xbb\xbf", "");
  return content;
}

std::vector<std::string> read_labels(const std::filesystem::path& path) {
  std::string content = read_text(path, "labels file");
  replace_all(content, "\xc2\xa0", " ");  // No-break spaces, as pasted from a web page.
  Manifest checked;
  for (std::string& line : parts_of(content, "\r\n")) {
    if (!line.empty()) checked.labels.push_back(std::move(line));
  }
  try {
    if (!is_among(lowered(path.filename().extension()), ".txt .names .labels ") ||
        !are_plain_names(checked.labels)) {
      throw InvalidInput(
          "edgert-run reads only plain names, one a line; `edgert attach --labels` stores any "
          "other kind of file in the model");
    }
    checked.to_metadata();  // Throws unless they are UTF-8.
  } catch (const InvalidInput& error) {
    throw InvalidInput(text("cannot read the labels file ", path.string(), ": ", error.what()));
  }
  return checked.labels;
}

void read_thresholds(const std::filesystem::path& path, dms::Thresholds& thresholds) {
  const std::string content = read_text(path, "thresholds file");
  std::set<std::string> seen;
  try {
    for (const std::string& whole_line : parts_of(content, "\r\n")) {
      const std::string line = stripped(whole_line.substr(0, whole_line.find('#')));
      if (line.empty()) continue;
      const auto [name, value] = threshold_in(line);
      if (!seen.insert(name).second) throw InvalidInput(name + " is given twice");
      if (name != "version") {
        thresholds.set(name, value);
      } else if (value != 1) {
        throw InvalidInput(text("its version is ", value, ", but this release reads 1"));
      }
    }
    thresholds.validate();
  } catch (const InvalidInput& error) {
    throw InvalidInput(text("cannot read the thresholds in ", path.string(), ": ", error.what()));
  }
}

}  // namespace edgert::runner
