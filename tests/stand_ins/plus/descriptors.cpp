// A NEF's descriptor, in the structs of 2.x or 3.x.
#include <algorithm>

#include "plus/world.h"

namespace stand_in::plus {
namespace {

constexpr std::uint32_t kMagic = 0x5aa55aa5;

class Writer {
 public:
  explicit Writer(bool strided) : strided_(strided) {}

  std::uint8_t* allocate(std::size_t size) { return blocks.emplace_back(size + 4).data(); }

  void tensors(const std::vector<Words>& lines, void* model, std::size_t offset) {
    const std::size_t size = is_version_2() ? 52 : 76;
    std::uint8_t* all = allocate(size * lines.size());
    put<std::uint32_t>(model, offset, lines.size());
    put(model, offset + 4, all);
    for (std::size_t i = 0; i < lines.size(); ++i) tensor(lines[i], i, all + size * i);
  }

  std::list<Bytes> blocks;

 private:
  void tensor(const Words& line, std::uint32_t index, std::uint8_t* out) {
    const std::string name = line.text("name");
    const Dims onnx = line.dims(line.has("onnx") ? "onnx" : "dims");
    const auto layout = static_cast<std::uint32_t>(line.number("layout", 1));
    put(out, 0, index);
    put(out, 4, std::memcpy(allocate(name.size()), name.c_str(), name.size() + 1));
    put(out, is_version_2() ? 36 : 12, layout);
    counted(line.dims("dims"), out, is_version_2() ? 12 : 20);
    if (!strided_) counted(onnx, out, is_version_2() ? 24 : 32);
    quantization(line, out, is_version_2() ? 40 : 64);
    if (is_version_2()) return;
    put(out, 16, strided_ ? 2 : 1);
    if (strided_) put(out, 40, numbers(line.dims(line.has("strides") ? "strides" : "dims")));
    if (!strided_) counted(parse_dims(line.text("permutation", "0,1,2,3")), out, 44);
    put(out, 56, 1);
    put<std::uint32_t>(out, 60, line.number("axis", 1));
  }

  void quantization(const Words& line, void* out, std::size_t offset) {
    const Dims radixes = parse_dims(line.text("radix", "0"));
    const float scale = std::stof(line.text("scale", "1"));
    const std::size_t size = is_version_2() ? 8 : 16;
    std::uint8_t* entry = allocate(size * radixes.size());
    put<std::uint32_t>(out, offset, radixes.size());
    put(out, offset + 4, entry);
    for (const std::int64_t radix : radixes) {
      put(entry, is_version_2() ? 4 : 0, static_cast<std::int32_t>(radix));
      put(entry, is_version_2() ? 0 : 8, scale);
      if (!is_version_2()) put(entry, 4, line.has("double") ? 11 : 9);
      if (!is_version_2() && line.has("double")) put<double>(entry, 8, scale);
      entry += size;
    }
  }

  void* numbers(const Dims& dims) {
    void* values = allocate(4 * dims.size());
    for (std::size_t i = 0; i < dims.size(); ++i)
      put(values, 4 * i, static_cast<std::int32_t>(dims[i]));
    return values;
  }

  void counted(const Dims& dims, void* out, std::size_t offset) {
    put<std::uint32_t>(out, offset, dims.size());
    put(out, offset + 4, numbers(dims));
  }

  bool strided_;
};

}  // namespace

void write_descriptor(const std::string& chip, const std::vector<Model>& models, void* out) {
  Writer writer(chip == "KL730");
  std::uint8_t* all = writer.allocate(64 * models.size());
  for (std::size_t i = 0; i < models.size(); ++i) {
    std::uint8_t* model = all + 64 * i;
    put(model, 8, models[i].id);
    writer.tensors(models[i].inputs, model, 12);
    writer.tensors(models[i].outputs, model, 24);
    put(model, 60, models[i].raw_bytes());
  }
  put(out, 0, kMagic);
  put<std::uint32_t>(out, 52, models.size());
  put(out, 56, all);
  world().descriptors[all] = std::move(writer.blocks);
}

extern "C" int kp_release_model_nef_descriptor(void* descriptor) {
  const Call call(__func__);
  if (get(descriptor, 0) == kMagic)
    call.require(world().descriptors.erase(get<void*>(descriptor, 56)) == 1, "freed a copy twice");
  std::memset(descriptor, 0, 64);
  return 0;
}

}  // namespace stand_in::plus
