#include "words.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <sstream>

namespace stand_in {

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream in(text);
  for (std::string part; std::getline(in, part, separator);) {
    if (!part.empty()) parts.push_back(part);
  }
  return parts;
}

Dims parse_dims(const std::string& text) {
  Dims dims;
  for (const std::string& part : split(text, ',')) dims.push_back(std::stoll(part));
  return dims;
}

std::int64_t product(const Dims& dims) {
  return std::accumulate(dims.begin(), dims.end(), std::int64_t{1}, std::multiplies<>());
}

void Words::add(const std::string& line) {
  for (const std::string& word : split(line, ' ')) {
    const std::size_t equals = word.find('=');
    values_[word.substr(0, equals)] = equals == std::string::npos ? "" : word.substr(equals + 1);
  }
}

std::string Words::text(const std::string& key, const std::string& otherwise) const {
  return has(key) ? values_.at(key) : otherwise;
}

std::int64_t Words::number(const std::string& key, std::int64_t otherwise) const {
  return has(key) ? std::stoll(text(key)) : otherwise;
}

std::vector<Words> parse_lines(const std::string& text) {
  std::vector<Words> lines;
  for (const std::string& line : split(text, '\n')) lines.emplace_back(line);
  return lines;
}

Values compute(const std::string& operation, const Values& input) {
  Values output;
  if (operation == "mean") {
    output.dims = {input.dims.at(0), input.dims.at(1)};
    const std::int64_t each = product(input.dims) / product(output.dims);
    for (auto first = input.data.begin(); first != input.data.end(); first += each) {
      const double sum = std::accumulate(first, first + each, 0.0);
      output.data.push_back(static_cast<float>(sum / static_cast<double>(each)));
    }
  } else if (operation == "positive") {
    std::copy_if(input.data.begin(), input.data.end(), std::back_inserter(output.data),
                 [](float value) { return value > 0; });
    output.dims = {static_cast<std::int64_t>(output.data.size())};
  } else {
    output = input;
  }
  return output;
}

}  // namespace stand_in
