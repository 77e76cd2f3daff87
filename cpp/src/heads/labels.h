// Class names, each at its class's number. "" stands for a number that the file skips.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace edgert {

// True also if there are no labels, or the count of classes is not known.
bool labels_fit(const std::vector<std::string>& labels, std::optional<std::int64_t> classes);

// Throws InvalidInput if there are labels, and they are not for this many classes.
void check_labels(const std::vector<std::string>& labels, std::optional<std::int64_t> classes);

// `label`, or "class 12" if it is empty.
std::string name_or_number(const std::string& label, int index);

// "class 12" if the labels skip it. Throws InvalidInput if they cannot be meant to.
std::string label_of(int index, const std::vector<std::string>& labels);

}  // namespace edgert
