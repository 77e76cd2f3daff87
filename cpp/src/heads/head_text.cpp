// A head as one line of words. Models store this text, so it only ever grows.
#include <cmath>
#include <type_traits>

#include "base/text.h"
#include "edgert/error.h"
#include "edgert/head.h"

namespace edgert {

EDGERT_ENUM_NAMES(HeadKind, "head", "topk", "mask", "boxes", "raw")
EDGERT_ENUM_NAMES(Activation, "activation", "none", "softmax", "sigmoid")
EDGERT_ENUM_NAMES(BoxUnits, "units", "pixels", "shares")

namespace {

constexpr std::size_t kLongestLine = 4096;
constexpr int kMostKeypoints = 10000;
constexpr std::string_view kSpaces = " \t\r\n";

// Calls visit(key, member pointer, whether `kind` has it) for every word, in the order that they
// are written.
template <typename Visit>
void for_each_word(std::optional<HeadKind> kind, const Visit& visit) {
  const auto is = [&](HeadKind wanted) { return kind.value_or(wanted) == wanted; };
  const bool boxes = is(HeadKind::kBoxes);
  const bool reads = kind != HeadKind::kRaw;
  visit("format", &HeadOptions::format, boxes);
  visit("output", &HeadOptions::output, true);
  visit("k", &HeadOptions::k, is(HeadKind::kTopk));
  visit("layout", &HeadOptions::layout, is(HeadKind::kMask));
  visit("activation", &HeadOptions::activation, reads);
  visit("transposed", &HeadOptions::transposed, boxes);
  visit("units", &HeadOptions::units, boxes);
  visit("keypoints", &HeadOptions::keypoints, boxes);
  visit("keypoint_values", &HeadOptions::keypoint_values, boxes);
  visit("masks", &HeadOptions::masks, boxes);
  visit("angle", &HeadOptions::angle, boxes);
  visit("min_score", &HeadOptions::min_score, boxes);
  visit("iou", &HeadOptions::iou, boxes);
  visit("nms", &HeadOptions::nms, boxes);
  visit("max_boxes", &HeadOptions::max_boxes, boxes);
  visit("clip", &HeadOptions::clip, boxes);
  visit("quant_scale", &HeadOptions::quant_scale, reads);
  visit("zero_point", &HeadOptions::zero_point, reads);
}

template <typename Value>
bool is_set(const std::optional<Value>& value) {
  return value.has_value();
}

bool is_set(const std::vector<double>& values) { return !values.empty(); }

// An output's name may hold anything, so spaces, controls and '%' are written as in a URL.
std::string escaped_name(std::string_view name) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string text;
  for (const unsigned char byte : name) {
    if (byte > ' ' && byte != '%' && byte != 0x7f) {
      text += static_cast<char>(byte);
    } else {
      text += {'%', kDigits[byte / 16], kDigits[byte % 16]};
    }
  }
  return text;
}

std::string unescaped_name(std::string_view text) {
  std::string name;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const char* digits = text.data() + i + 1;
    const bool is_escape = text[i] == '%' && i + 2 < text.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    name += is_escape ? static_cast<char>(byte) : text[i];
    if (is_escape) i += 2;
  }
  return name;
}

template <typename Value>
std::string value_text(const std::optional<Value>& value) {
  if (!value) return "";
  if constexpr (std::is_enum_v<Value>) {
    return std::string(name_of(*value));
  } else if constexpr (std::is_same_v<Value, bool>) {
    return *value ? "yes" : "no";
  } else if constexpr (std::is_same_v<Value, std::string>) {
    return escaped_name(*value);
  } else {
    return format_number(*value);
  }
}

std::string value_text(const std::vector<double>& values) {
  return join(values, ",", format_number);
}

double number_in(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '/');
  const std::optional<double> above = parse_number(parts[0]);
  const std::optional<double> below = parts.size() == 1 ? 1.0 : parse_number(parts[1]);
  if (parts.size() <= 2 && above && below && std::isfinite(*above / *below)) return *above / *below;
  throw InvalidInput(concat(in_quotes(text), " is not a number"));
}

template <typename Value>
void read_value(std::string_view text, std::optional<Value>& value) {
  if constexpr (std::is_enum_v<Value>) {
    value = from_name<Value>(text);
  } else if constexpr (std::is_same_v<Value, bool>) {
    value = detail::index_of_name("flag", {"no", "yes"}, text) == 1;
  } else if constexpr (std::is_same_v<Value, std::string>) {
    value = unescaped_name(text);
  } else if constexpr (std::is_same_v<Value, int>) {
    value = parse_integer<int>(text);
    if (!value) throw InvalidInput(concat(in_quotes(text), " is not a whole number that fits"));
  } else {
    value = number_in(text);
  }
}

void read_value(std::string_view text, std::vector<double>& values) {
  for (const std::string_view part : split(text, ',')) values.push_back(number_in(part));
}

void read_pair(std::string_view key, std::string_view value, HeadOptions& options) {
  std::string keys;
  bool known = false;
  for_each_word(options.kind, [&](std::string_view each, auto member, bool applies) {
    if (!applies) return;
    keys += concat(keys.empty() ? "" : ", ", each);
    if (each != key) return;
    if (is_set(options.*member)) throw InvalidInput(concat(key, " is given twice"));
    known = true;
    read_value(value, options.*member);
  });
  if (known) return;
  throw InvalidInput(concat(options.kind ? name_of(*options.kind) : "a head", " has no key ",
                            in_quotes(key), "; the keys are: ", keys));
}

}  // namespace

HeadOptions HeadOptions::parse(std::string_view text) {
  if (text.size() > kLongestLine) {
    throw InvalidInput(
        concat("head: the text has ", text.size(), " bytes, but the limit is ", kLongestLine));
  }
  HeadOptions options;
  text = trimmed(text);
  for (bool first = true; !text.empty(); first = false) {
    const std::string_view word = text.substr(0, text.find_first_of(kSpaces));
    text = trimmed(text.substr(word.size()));
    try {
      if (const std::size_t equals = word.find('='); equals != std::string_view::npos) {
        read_pair(word.substr(0, equals), word.substr(equals + 1), options);
      } else if (!first) {
        throw InvalidInput("expected key=value, such as min_score=0.5, with no space beside the =");
      } else if (word != "auto") {
        options.kind = from_name<HeadKind>(word);
      }
    } catch (const InvalidInput& error) {
      throw InvalidInput(concat("head: at ", in_quotes(word), ": ", error.what()));
    }
  }
  options.validate();
  return options;
}

std::string HeadOptions::text() const {
  std::string line(kind ? name_of(*kind) : "");
  for_each_word(kind, [&](std::string_view key, auto member, bool applies) {
    if (applies && is_set(this->*member))
      line += concat(line.empty() ? "" : " ", key, "=", value_text(this->*member));
  });
  return line;
}

void HeadOptions::validate() const {
  const auto check = [](std::string_view key, auto value, double least, double most,
                        std::string_view needed) {
    if (value && !(*value >= least && *value <= most))
      throw InvalidInput(concat("head: ", key, " is ", *value, ", but it must be ", needed));
  };
  check("k", k, 1, HUGE_VAL, "1 or more");
  check("max_boxes", max_boxes, 1, HUGE_VAL, "1 or more");
  check("min_score", min_score, 0, 1, "0 to 1");
  check("iou", iou, 0, 1, "0 to 1");
  check("keypoints", keypoints, 0, kMostKeypoints, "0 to 10000");
  check("keypoint_values", keypoint_values, 2, 3, "2 or 3");
  for (const double scale : quant_scale)
    check("quant_scale", std::optional(scale), 1e-30, 1e30, "above 0");
  for (const double zero : zero_point)
    check("zero_point", std::optional(zero), -65536, 65536, "within 16 bits");
}

HeadOptions HeadOptions::over(const HeadOptions& base) const {
  const auto differ = [](const auto& a, const auto& b) { return a && b && *a != *b; };
  const bool inherits = !differ(kind, base.kind) && !differ(output, base.output);
  HeadOptions own = *this;
  if (own.format == BoxFormat::kAuto) own.format.reset();
  HeadOptions rest = base;
  // These were settled for the other format.
  if (differ(own.format, base.format)) {
    rest.activation.reset();
    rest.transposed.reset();
    rest.units.reset();
    rest.nms.reset();
  }
  HeadOptions merged;
  merged.kind = kind || !inherits ? kind : base.kind;
  for_each_word(merged.kind, [&](std::string_view /*key*/, auto member, bool applies) {
    if (applies) merged.*member = is_set(own.*member) || !inherits ? own.*member : rest.*member;
  });
  return merged;
}

}  // namespace edgert
