#include "edgert/dms/speed_log.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <initializer_list>
#include <locale>
#include <sstream>
#include <string>
#include <string_view>

#include "dms/signals.h"
#include "edgert/error.h"

namespace edgert::dms {
namespace {

using Cells = std::vector<std::string>;

constexpr std::size_t kLargestSpeedFile = std::size_t{64} << 20;
constexpr std::size_t kLongestSpeedLine = 1 << 16;
constexpr double kFastestKmh = 500;
constexpr double kAnotherClockSeconds = 86400;

std::string speed_file_text(const std::filesystem::path& path) {
  std::error_code failure;
  if (!std::filesystem::exists(path, failure))
    throw FileNotFound("there is no speed file at " + path.string());
  std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path, failure))
    throw InvalidInput("it cannot be opened as a file");
  std::string text;
  std::array<char, 1 << 14> block{};
  while (file.read(block.data(), block.size()).gcount() > 0) {
    text.append(block.data(), file.gcount());
    if (text.size() > kLargestSpeedFile) throw InvalidInput("it is larger than 64 MiB");
  }
  if (text.find('\0') != std::string::npos)
    throw InvalidInput("it is not plain text; save it as CSV in UTF-8");
  const std::string_view mark = "\xEF\xBB\xBF";
  if (text.compare(0, mark.size(), mark) == 0) text.erase(0, mark.size());
  return text;
}

// Without quotes, the spaces around each cell, and empty cells at the end.
Cells cells_of(std::string_view line, char separator) {
  Cells cells(1);
  bool quoted = false;
  for (const char letter : line) {
    if (letter == '"') {
      quoted = !quoted;
    } else if (letter == separator && !quoted) {
      cells.emplace_back();
    } else {
      cells.back() += letter;
    }
  }
  for (std::string& cell : cells) {
    cell.erase(cell.find_last_not_of(" \t") + 1);
    cell.erase(0, cell.find_first_not_of(" \t"));
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

// Whether a heading has one of `words`, which are in lower case, between its other signs.
bool names_any(const std::string& heading, std::initializer_list<std::string_view> words) {
  std::string spaced = " ";
  char before = ' ';
  for (const char letter : heading) {
    const bool upper = 'A' <= letter && letter <= 'Z';
    if (upper && 'a' <= before && before <= 'z') spaced += ' ';
    const char lower = upper ? static_cast<char>(letter - 'A' + 'a') : letter;
    spaced += 'a' <= lower && lower <= 'z' ? lower : ' ';
    before = letter;
  }
  spaced += ' ';
  return std::any_of(words.begin(), words.end(), [&](std::string_view word) {
    return spaced.find(' ' + std::string(word) + ' ') != std::string::npos;
  });
}

bool names_speed(const std::string& heading) {
  return names_any(heading, {"speed", "velocity", "kmh", "kph", "kmph", "km h", "mph"});
}

bool names_time(const std::string& heading) {
  return !names_speed(heading) &&
         names_any(heading, {"time", "timestamp", "t", "s", "sec", "seconds", "ms"});
}

std::string shown_cell(const std::string& cell) {
  std::string shown = cell.substr(0, 40);
  for (char& letter : shown) letter = ' ' <= letter && letter <= '~' ? letter : '?';
  return "'" + shown + "'";
}

// Takes the lines of a speed file in order.
class SpeedTable {
 public:
  SpeedTable() { number_.imbue(std::locale::classic()); }

  void read(std::string_view line) {
    if (line.size() > kLongestSpeedLine) throw InvalidInput("it is longer than 64 KiB");
    if (line.find_first_not_of(" \t,;\"") == std::string_view::npos) return;
    if (!named_ && rows.empty()) separator_ = separator_in(line);
    const Cells cells = cells_of(line, separator_);
    if (!named_ && rows.empty() && cells[0].find_first_of("+-.0123456789") != 0) {
      read_headings(cells);
    } else if (line.substr(0, 2) != "# ") {  // A spreadsheet's #N/A is no comment.
      read_row(cells);
    }
  }

  std::vector<SpeedLog::Row> rows;

 private:
  static char separator_in(std::string_view line) {
    for (const char separator : {';', '\t', '|'}) {
      if (cells_of(line, separator).size() > 1) return separator;
    }
    return ',';
  }

  // Any other text above the rows is a title, or headings in another language.
  void read_headings(const Cells& cells) {
    if (cells.size() < 2) return;
    for (const std::string& cell : cells) {
      const bool other_unit =
          names_speed(cell)
              ? names_any(cell, {"mph", "mi", "miles", "m s", "ms", "mps", "kn", "kt", "knots"})
              : names_time(cell) && names_any(cell, {"ms", "msec", "millis", "milliseconds", "us",
                                                     "ns", "min", "minutes"});
      if (other_unit)
        throw InvalidInput("the column " + shown_cell(cell) + " must be in seconds or km/h");
    }
    const auto times = std::count_if(cells.begin(), cells.end(), names_time);
    const auto speeds = std::count_if(cells.begin(), cells.end(), names_speed);
    if (times > 1 || speeds > 1)
      throw InvalidInput("several columns could be the time or the speed; keep one of each");
    named_ = times + speeds == 2;
    if (!named_ && cells.size() != 2) return;
    const auto place = [&](bool (*names)(const std::string&)) {
      return static_cast<std::size_t>(std::find_if(cells.begin(), cells.end(), names) -
                                      cells.begin());
    };
    // Of two columns, one known heading settles both.
    time_ = times == 1 ? place(names_time) : static_cast<std::size_t>(place(names_speed) == 0);
    speed_ = named_ ? place(names_speed) : 1 - time_;
    columns_ = cells.size();
  }

  void read_row(const Cells& cells) {
    if (cells.size() > columns_) {
      throw InvalidInput("it has " + std::to_string(cells.size()) + " columns, not " +
                         std::to_string(columns_) + "; head two of them time and speed_kmh, " +
                         "and separate them by semicolons if the numbers have commas");
    }
    const double time = number_in(time_ < cells.size() ? cells[time_] : "", "seconds");
    if (speed_ >= cells.size() || cells[speed_].empty()) return;  // No reading.
    const double kmh = number_in(cells[speed_], "km/h");
    if (std::abs(kmh) > kFastestKmh)
      throw InvalidInput("the speed " + shown_cell(cells[speed_]) + " is over 500 km/h");
    if (!rows.empty() && time < rows.back().time)
      throw InvalidInput("its time is earlier than the one before; sort the rows by time");
    rows.push_back({time, kmh});
  }

  double number_in(const std::string& cell, const char* unit) {
    std::string text = cell;
    std::replace(text.begin(), text.end(), ',', '.');
    number_.clear();
    number_.str(text);
    double value = 0;
    if (!(number_ >> value) || !number_.eof() || !std::isfinite(value))
      throw InvalidInput(shown_cell(cell) + " is not a plain number of " + unit);
    // 1,000 is a thousand where a point marks the decimals, and one where a comma does.
    for (const char mark : {',', '.'}) {
      if (cell.find(mark) == std::string::npos) continue;
      if (decimal_mark_.value_or(mark) != mark)
        throw InvalidInput(shown_cell(cell) + " has another decimal mark than the numbers before");
      decimal_mark_ = mark;
    }
    return value;
  }

  std::istringstream number_;
  std::optional<char> decimal_mark_;
  char separator_ = ',';
  bool named_ = false;
  std::size_t columns_ = 2;
  std::size_t time_ = 0;
  std::size_t speed_ = 1;
};

std::vector<SpeedLog::Row> speed_rows(std::string_view text) {
  SpeedTable table;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    try {
      table.read(text.substr(0, end));
    } catch (const InvalidInput& error) {
      throw InvalidInput("line " + std::to_string(number) + ": " + error.what());
    }
    text.remove_prefix(std::min(end + (text.substr(end, 2) == "\r\n" ? 2 : 1), text.size()));
  }
  if (table.rows.empty()) throw InvalidInput("it has no row of seconds and km/h, such as 1.5,80");
  return std::move(table.rows);
}

}  // namespace

SpeedLog::SpeedLog(const std::filesystem::path& path) {
  try {
    rows_ = std::make_shared<const std::vector<Row>>(speed_rows(speed_file_text(path)));
  } catch (const InvalidInput& error) {
    throw InvalidInput("cannot read the speeds in " + path.string() + ": " + error.what());
  }
  path_ = std::filesystem::absolute(path);
}

void SpeedLog::fill(Signals& signals) const {
  const double now = signals.timestamp;
  if (rows_->front().time - now > kAnotherClockSeconds ||
      now - rows_->back().time > kAnotherClockSeconds) {
    throw InvalidInput("the times in " + path_.string() + " begin at " +
                       std::to_string(rows_->front().time) + " s, but this frame's is " +
                       std::to_string(now) + " s; count them from the start of the recording");
  }
  const auto next = std::upper_bound(rows_->begin(), rows_->end(), now + 1e-6,
                                     [](double time, const Row& row) { return time < row.time; });
  Signals read;
  if (next != rows_->begin()) {
    read.speed_kmh = std::prev(next)->kmh;
    read.speed_age = std::max(now - std::prev(next)->time, 0.0);
    round_off(read);
  }
  signals.speed_kmh = read.speed_kmh;
  signals.speed_age = read.speed_age;
}

}  // namespace edgert::dms
