#include "arguments.h"

#include <algorithm>

#include "text.h"

namespace edgert::runner {
namespace {

// The flag that `word` names, and the value that is joined to it, if any.
std::pair<std::string, std::optional<std::string>> name_and_value(const std::string& word) {
  if (begins(word, "-k"))
    return {"--top", word.size() > 2 ? std::optional(word.substr(2)) : std::nullopt};
  const std::size_t equals = word.find('=');
  if (equals == std::string::npos) return {word, std::nullopt};
  return {word.substr(0, equals), word.substr(equals + 1)};
}

const Flag& flag_named(const Command& command, const std::string& name) {
  for (const Flag& flag : command.flags) {
    if (flag.name == name) return flag;
  }
  if (is_among(name, command.python_only))
    throw UsageError(text(name, " needs the Python package: use `edgert ", command.name, "`"));
  throw UsageError(text("No such option: ", name));
}

}  // namespace

Flags operator+(Flags first, const Flags& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string Command::usage() const {
  return text("Usage: edgert-run ", name, " [OPTIONS] ", operands);
}

std::string Command::help() const {
  constexpr std::size_t kColumn = 30;
  std::string page = text(usage(), "\n\n  ", summary, "\n\nOptions:");
  for (const Flag& flag : flags) {
    const std::string start = text("  ", flag.name, " ", flag.value, " ");
    const bool fits = start.size() < kColumn;
    page += text("\n", start, fits ? "" : "\n",
                 std::string(kColumn - (fits ? start.size() : 0), ' '), flag.help);
  }
  return python_only.empty() ? page : text(page, "\n\nOnly `edgert ", name, "` has: ", python_only);
}

Arguments::Arguments(const Command& command, const std::vector<std::string>& words) {
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--") {
      operands_.insert(operands_.end(), word + 1, words.end());
      break;
    }
    if (word->size() < 2 || word->front() != '-') {
      operands_.push_back(*word);
      continue;
    }
    auto [name, value] = name_and_value(*word);
    const Flag& flag = flag_named(command, name);
    if (flag.value.empty() && value) throw UsageError(text("Option '", name, "' takes no value."));
    if (!flag.value.empty() && !value) {
      if (++word == words.end()) throw UsageError(text("Option '", name, "' needs a value."));
      value = *word;
    }
    add(flag, value.value_or(""));
  }
  const std::vector<std::string> names = parts_of(command.operands, " ");
  if (operands_.size() > names.size())
    throw UsageError(text("Got unexpected extra argument (", operands_[names.size()], ")"));
  if (operands_.size() < names.size() && names[operands_.size()][0] != '[')
    throw UsageError(text("Missing argument '", names[operands_.size()], "'."));
}

void Arguments::add(const Flag& flag, std::string value) {
  const std::vector<std::string> choices = parts_of(flag.value, "|");
  if (choices.size() > 1 && std::find(choices.begin(), choices.end(), value) == choices.end())
    refuse_value(flag.name, text("'", value, "' is not one of ", flag.value));
  if (value.empty() && is_among(flag.value, "FILE FOLDER MODEL"))
    refuse_value(flag.name, "it is an empty path");
  given_[flag.name].push_back(std::move(value));
}

std::optional<std::string> Arguments::operand(std::size_t position) const {
  return position < operands_.size() ? std::optional(operands_[position]) : std::nullopt;
}

std::vector<std::string> Arguments::all(const std::string& flag) const {
  return has(flag) ? given_.at(flag) : std::vector<std::string>();
}

std::optional<std::string> Arguments::word(const std::string& flag) const {
  return has(flag) ? std::optional(given_.at(flag).back()) : std::nullopt;
}

std::optional<double> Arguments::number(const std::string& flag) const {
  if (!has(flag)) return std::nullopt;
  if (const auto found = to_number<double>(*word(flag))) return found;
  refuse_value(flag, text("'", *word(flag), "' is not a number"));
}

std::optional<int> Arguments::integer(const std::string& flag, int least) const {
  if (!has(flag)) return std::nullopt;
  if (const auto found = to_number<int>(*word(flag)); found && *found >= least) return found;
  refuse_value(flag, text("'", *word(flag), "' is not a whole number from ", least));
}

std::filesystem::path Arguments::path(const std::string& flag) const {
  return word(flag).value_or("");
}

std::map<std::string, std::string> Arguments::pairs(const std::string& flag) const {
  std::map<std::string, std::string> entries;
  for (const std::string& pair : all(flag)) {
    const std::size_t equals = pair.find('=');
    const std::string key = stripped(pair.substr(0, equals));
    if (equals == std::string::npos || key.empty())
      refuse_value(flag, text("'", pair, "' must have the form NAME=VALUE"));
    if (!entries.emplace(key, pair.substr(equals + 1)).second)
      refuse_value(flag, text("'", key, "' is given twice"));
  }
  return entries;
}

void refuse_value(const std::string& flag, const std::string& why) {
  throw UsageError(text("Invalid value for '", flag, "': ", why));
}

}  // namespace edgert::runner
