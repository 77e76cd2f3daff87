// Settings, and the stand-ins' models, are lines of key=value words.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace stand_in {

using Dims = std::vector<std::int64_t>;

std::vector<std::string> split(const std::string& text, char separator);
Dims parse_dims(const std::string& text);  // "1,3,8,12"
std::int64_t product(const Dims& dims);

class Words {
 public:
  explicit Words(const std::string& line = "") { add(line); }
  void add(const std::string& line);
  void remove(const std::string& key) { values_.erase(key); }

  bool has(const std::string& key) const { return values_.count(key) != 0; }
  std::string text(const std::string& key, const std::string& otherwise = "") const;
  std::int64_t number(const std::string& key, std::int64_t otherwise = 0) const;
  Dims dims(const std::string& key) const { return parse_dims(text(key)); }

 private:
  std::map<std::string, std::string> values_;
};

std::vector<Words> parse_lines(const std::string& text);

struct Values {
  Dims dims;
  std::vector<float> data;
};

// What a model's output computes from one input: `echo` is the input, `mean` has the mean of each
// index of the first two axes, and `positive` lists the values above zero.
Values compute(const std::string& operation, const Values& input);

}  // namespace stand_in
