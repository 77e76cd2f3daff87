#include "heads/labels.h"

#include <algorithm>

#include "base/text.h"
#include "edgert/error.h"

namespace edgert {
namespace {

// Labels that skip numbers, and do not merely start at 1, may skip the last ones too.
bool skip_numbers(const std::vector<std::string>& labels) {
  return !labels.empty() && std::find(labels.begin() + 1, labels.end(), "") != labels.end();
}

}  // namespace

bool labels_fit(const std::vector<std::string>& labels, std::optional<std::int64_t> classes) {
  const auto count = static_cast<std::int64_t>(labels.size());
  return labels.empty() || !classes || count == *classes ||
         (count < *classes && skip_numbers(labels));
}

std::string name_or_number(const std::string& label, int index) {
  return label.empty() ? concat("class ", index) : label;
}

// One name too many or too few shifts every label, and nothing else would show it.
void check_labels(const std::vector<std::string>& labels, std::optional<std::int64_t> classes) {
  if (!classes || labels_fit(labels, classes)) return;
  const auto count = static_cast<std::int64_t>(labels.size());
  const auto unnamed = std::count(labels.begin(), labels.end(), "");
  if (unnamed == 0) {
    throw InvalidInput(
        concat("the labels file has ", count, " names, but the model has ", *classes, " classes"));
  }
  throw InvalidInput(concat("the labels file numbers its ", count - unnamed, " names up to ",
                            count - 1, ", but the model's classes are 0 to ", *classes - 1,
                            "; give each name the model's number, or list the names in its order"));
}

std::string label_of(int index, const std::vector<std::string>& labels) {
  const bool is_listed = index >= 0 && static_cast<std::size_t>(index) < labels.size();
  if (is_listed && !labels[index].empty()) return labels[index];
  if (is_listed || (index >= 0 && skip_numbers(labels))) return concat("class ", index);
  throw InvalidInput(concat("the model gave class ", index, ", but the labels file has ",
                            labels.size(), " names"));
}

}  // namespace edgert
