#include "backends/engine/graph/weights.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "backends/engine/graph/graph.h"
#include "backends/engine/graph/refusal.h"
#include "base/text.h"

namespace edgert::engine {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kMostWeightBytes = 1 << 30;

// The tensor's bytes, from the model's file or from one in its folder.
class WeightFiles {
 public:
  WeightFiles(Wire& model, const fs::path& path) : model_(model), path_(path) {}

  // The file and the offset. Refuses unless `bytes` are there.
  std::pair<Wire*, std::uint64_t> locate(const StoredTensor& tensor, std::uint64_t bytes) {
    if (!tensor.external) {
      require_whole(tensor.bytes == bytes);
      return {&model_, tensor.offset};
    }
    const auto number = [&](const char* key, std::uint64_t otherwise) {
      const auto found = tensor.place.find(key);
      if (found == tensor.place.end()) return otherwise;
      const auto value = parse_integer<std::uint64_t>(found->second);
      require_whole(value.has_value());
      return *value;
    };
    require_whole(tensor.place.count("location") != 0 && number("length", bytes) == bytes);
    Wire& file = open(tensor.place.at("location"));
    const std::uint64_t offset = number("offset", 0);
    if (!file.holds(offset, bytes))
      refuse("the weights file " + in_quotes(name_) + " is cut short");
    return {&file, offset};
  }

 private:
  Wire& open(const std::string& name) {
    if (other_ && name == name_) return *other_;
    std::error_code failure;
    const fs::path folder = fs::canonical(fs::absolute(path_, failure).parent_path(), failure);
    const fs::path file = fs::canonical(folder / name, failure);
    const bool inside =
        std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first == folder.end();
    if (failure || folder.empty() || !inside || fs::path(name).is_absolute() ||
        !fs::is_regular_file(file, failure))
      refuse("the weights file " + in_quotes(name) + " is not in the model's folder");
    name_ = name;
    return other_.emplace(file);
  }

  Wire& model_;
  const fs::path& path_;
  std::string name_;
  std::optional<Wire> other_;
};

bool is_listed(const StoredTensor& tensor) {
  return !tensor.floats.empty() || !tensor.ints.empty();
}

void copy_list(const StoredTensor& stored, const Tensor& tensor) {
  if (tensor.dtype() == DType::kFloat32) {
    std::copy(stored.floats.begin(), stored.floats.end(), tensor.floats());
    return;
  }
  // A narrow type, float16 too, is the low bytes of each number.
  const std::size_t size = element_size(tensor.dtype());
  for (std::size_t i = 0; i < tensor.size(); ++i)
    std::memcpy(static_cast<char*>(tensor.data()) + i * size, &stored.ints[i], size);
}

// The heap would keep these pages after the weights have been packed.
std::shared_ptr<void> map_pages(std::size_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  require(pages != MAP_FAILED, "there is no memory for the weights");
  return {pages, [bytes](void* start) { munmap(start, bytes); }};
}

std::uint64_t bytes_of(const StoredTensor& tensor) {
  return tensor.dtype ? count_of(tensor.shape) * element_size(*tensor.dtype) : 0;
}

std::uint64_t aligned_bytes(const StoredTensor& tensor) { return (bytes_of(tensor) + 7) / 8 * 8; }

}  // namespace

std::optional<DType> dtype_of(std::int64_t onnx_type) {
  // clang-format off
  switch (onnx_type) {
    case 1: return DType::kFloat32;
    case 6: return DType::kInt32;
    case 7: return DType::kInt64;
    case 9: return DType::kBool;
    case 10: return DType::kFloat16;
    case 11: return DType::kFloat64;
    default: return std::nullopt;
  }
  // clang-format on
}

StoredTensor find_stored_tensor(Wire& wire, const Wire::Field& message) {
  enum {
    kDims = 1,
    kType,
    kSegment,
    kFloats,
    kInts32,
    kInts64 = 7,
    kName,
    kRaw,
    kDoubles,
    kPlace = 13,
    kWhere
  };
  StoredTensor tensor;
  wire.each(message, [&](const Wire::Field& field) {
    const bool packed = field.type == protobuf::kDelimited;
    if (field.number == kDims) wire.append(field, tensor.shape);
    if (field.number == kType) tensor.dtype = dtype_of(Wire::integer(field));
    require(field.number != kSegment, "a tensor is stored in segments");
    if (field.number == kFloats && !packed) wire.append(field, tensor.floats);
    if (field.number == kInts32 || field.number == kInts64) wire.append(field, tensor.ints);
    if (field.number == kName) tensor.name = wire.text(field);
    if (packed && (field.number == kRaw || field.number == kFloats || field.number == kDoubles)) {
      require_whole(tensor.bytes == 0);
      tensor.offset = wire.offset();
      tensor.bytes = field.value - tensor.offset;
    }
    if (field.number == kPlace) tensor.place.insert(wire.entry(field));
    if (field.number == kWhere) tensor.external = Wire::integer(field) == 1;
  });
  return tensor;
}

std::vector<Tensor> load_tensors(const std::vector<StoredTensor>& stored, Wire& wire,
                                 const fs::path& model) {
  WeightFiles files(wire, model);
  std::uint64_t total = 8;
  for (const StoredTensor& each : stored) {
    if (!each.dtype) continue;
    if (is_listed(each)) {
      const std::size_t listed =
          each.dtype == DType::kFloat32 ? each.floats.size() : each.ints.size();
      require_whole(each.dtype != DType::kFloat64 && each.bytes == 0 && !each.external &&
                    listed == static_cast<std::size_t>(count_of(each.shape)));
    } else {
      files.locate(each, bytes_of(each));
    }
    total += aligned_bytes(each);
    require(total <= kMostWeightBytes, "the weights take more than 1 GiB");
  }
  const std::shared_ptr<void> block = map_pages(total);
  auto* next = static_cast<char*>(block.get());
  std::vector<Tensor> tensors;
  tensors.reserve(stored.size());
  for (const StoredTensor& each : stored) {
    const Tensor& tensor = tensors.emplace_back(each.dtype.value_or(DType::kUint8),
                                                each.dtype ? each.shape : Shape{0}, next, block);
    next += aligned_bytes(each);
    if (tensor.size() == 0) continue;
    if (is_listed(each)) {
      copy_list(each, tensor);
    } else {
      const auto [file, offset] = files.locate(each, tensor.bytes());
      file->read_at(offset, tensor.data(), tensor.bytes());
    }
  }
  return tensors;
}

}  // namespace edgert::engine
