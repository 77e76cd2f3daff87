// A command's flags, and what was given for them. They are read as `edgert` reads its own.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace edgert::runner {

// Ends the program with status 2.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Flag {
  std::string name;   // With its dashes.
  std::string value;  // What it takes: a word for the help, choices as "a|b", or "" for nothing.
  std::string help;
};
using Flags = std::vector<Flag>;

Flags operator+(Flags first, const Flags& second);

class Arguments;

struct Command {
  std::string name;
  std::string operands;  // Such as "MODEL [SOURCE]".
  std::string summary;
  Flags flags;
  std::string python_only;  // The flags that only `edgert` has, with spaces between them.
  void (*run)(const Arguments&);

  std::string usage() const;
  std::string help() const;
};

// All of it throws UsageError. Of a flag that is given twice, the last counts.
class Arguments {
 public:
  Arguments(const Command& command, const std::vector<std::string>& words);

  std::optional<std::string> operand(std::size_t position) const;
  bool has(const std::string& flag) const { return given_.count(flag) != 0; }
  std::vector<std::string> all(const std::string& flag) const;
  std::optional<std::string> word(const std::string& flag) const;
  std::optional<double> number(const std::string& flag) const;
  std::optional<int> integer(const std::string& flag, int least) const;
  // Empty if it is not given.
  std::filesystem::path path(const std::string& flag) const;
  // For a flag that is repeated as KEY=VALUE.
  std::map<std::string, std::string> pairs(const std::string& flag) const;

 private:
  void add(const Flag& flag, std::string value);

  std::vector<std::string> operands_;
  std::map<std::string, std::vector<std::string>> given_;
};

[[noreturn]] void refuse_value(const std::string& flag, const std::string& why);

}  // namespace edgert::runner
