#include "manifest/stored_self_test.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <sstream>

#include "base/base64.h"
#include "base/sha256.h"
#include "base/text.h"
#include "edgert/error.h"

namespace edgert::self_test {
namespace {

// Records are stored as they lie in memory.
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(Sample) == 24 &&
              sizeof(Finding) == 52 && sizeof(Size) == 8);

constexpr std::size_t kHashDigits = 16;

[[noreturn]] void refuse_damaged() {
  throw ModelError("the model's self-test is damaged, so the rest of its file may be too");
}

std::string hash_of(std::string_view text) {
  std::istringstream in{std::string(text)};
  return sha256(in).substr(0, kHashDigits);
}

struct Packer {
  template <typename Record>
  void one(const Record& record) {
    bytes.append(reinterpret_cast<const char*>(&record), sizeof record);
  }
  template <typename Records>
  void many(const Records& records) {
    one(static_cast<std::uint32_t>(records.size()));
    for (const auto& record : records) one(record);
  }

  std::string bytes;
};

struct Unpacker {
  template <typename Record>
  void one(Record& record) {
    take(&record, sizeof record);
  }
  template <typename Records>
  void many(Records& records) {
    std::uint32_t count = 0;
    one(count);
    if (count > rest.size() / sizeof records[0]) refuse_damaged();
    records.resize(count);
    take(records.data(), count * sizeof records[0]);
  }
  void take(void* into, std::size_t bytes) {
    if (bytes > rest.size()) refuse_damaged();
    if (bytes > 0) std::memcpy(into, rest.data(), bytes);
    rest.remove_prefix(bytes);
  }

  std::string_view rest;
};

template <typename Coder, typename OneCase>
void code_case(Coder& coder, OneCase& each) {
  coder.one(each.size);
  coder.many(each.pixels);
  coder.many(each.output_sizes);
  coder.many(each.samples);
  coder.many(each.findings);
  coder.many(each.mask);
}

void check_case(const Case& each) {
  const auto fits = [&](const Sample& sample) {
    return static_cast<std::size_t>(sample.change) < kChangeCount &&
           sample.output < each.output_sizes.size() &&
           sample.element < each.output_sizes[sample.output] && sample.range > 0 &&
           std::isfinite(sample.right - sample.changed);
  };
  if (!std::all_of(each.samples.begin(), each.samples.end(), fits)) refuse_damaged();
  try {
    each.frame();
  } catch (const InvalidInput&) {
    refuse_damaged();
  }
}

}  // namespace

Frame Case::frame() const {
  FrameOptions options;
  options.range = ColorRange::kFull;
  return Frame::from_buffer(pixels.data(), pixels.size(), PixelFormat::kI420, size.width,
                            size.height, {}, options);
}

Stored Stored::parse(std::string_view text) {
  if (text.size() <= kHashDigits || text.size() > kLongestText) refuse_damaged();
  const std::string_view body = text.substr(kHashDigits + 1);
  const auto bytes = from_base64(body);
  if (!bytes || !starts_with(text, hash_of(body) + ":")) refuse_damaged();
  Unpacker unpacker{*bytes};
  Stored stored;
  unpacker.many(stored.head);
  unpacker.one(stored.head_output);
  while (!unpacker.rest.empty() && stored.cases.size() < kMostPictures) {
    code_case(unpacker, stored.cases.emplace_back());
    check_case(stored.cases.back());
  }
  if (stored.cases.empty() || !unpacker.rest.empty()) refuse_damaged();
  return stored;
}

std::string Stored::text() const {
  Packer packer;
  packer.many(head);
  packer.one(head_output);
  for (const Case& each : cases) code_case(packer, each);
  const std::string body = to_base64(packer.bytes);
  return concat(hash_of(body), ":", body);
}

}  // namespace edgert::self_test
