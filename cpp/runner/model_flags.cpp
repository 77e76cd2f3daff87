#include "model_flags.h"

#include <algorithm>

#include "edgert/backends.h"
#include "edgert/error.h"
#include "edgert/settings.h"
#include "edgert/sidecar.h"
#include "finding.h"
#include "text.h"

namespace edgert::runner {
namespace {

struct SessionFlag {
  Flag flag;
  std::string option;  // The member of SessionOptions.
};

std::vector<SessionFlag> session_table() {
  std::vector<SessionFlag> table{
      {{"--device", "NAME", "Where to run; of several with commas, the first that works."},
       "device"},
      {{"--engine", "auto|edgert|onnxruntime", "What runs an ONNX model."}, "engine"},
      {{"--strict", "", "Refuse to leave any operator on the CPU."}, "strict"},
      {{"--threads", "N", "Threads for inference. [default: 1]"}, "threads"},
      {{"--inter-threads", "N", "Threads for parallel branches. [default: 1]"}, "inter_threads"},
      {{"--optimization", "off|basic|extended|all", "How far ONNX Runtime rewrites the graph."},
       "optimization"},
      {{"--provider-option", "KEY=VALUE", "For the device's provider."}, "provider_options"},
      {{"--session-config", "KEY=VALUE", "An ONNX Runtime configuration entry."}, "config"},
      {{"--timeout", "SECONDS", "How long to wait for an NPU. [default: 10]"}, "timeout"},
      {{"--plugin", "DEVICE=PATH", "The provider library for a device."}, "plugins"}};
  for (const BackendInfo* backend : all_backends()) {
    for (const auto& [keyword, kind, help] : backend->options) {
      std::string name = text("--", keyword);
      std::replace(name.begin(), name.end(), '_', '-');
      const char* path = kind == OptionKind::kFolder ? "FOLDER" : "FILE";
      table.push_back(
          {{name, kind == OptionKind::kNumber ? "N" : path, text(help)}, text(keyword)});
    }
  }
  return table;
}

}  // namespace

Flags session_flags() {
  Flags flags;
  for (SessionFlag& row : session_table()) flags.push_back(std::move(row.flag));
  return flags + Flags{{"--json", "", "Report as JSON."}};
}

SessionOptions session_options(const Arguments& arguments) {
  SessionOptions options;
  for (const auto& [flag, option] : session_table()) {
    if (holds(flag.value, "=")) arguments.pairs(flag.name);  // Refuses a key that is given twice.
    try {
      for (const std::string& value : arguments.all(flag.name))
        set_option(options, {option, flag.value.empty() ? "true" : value});
    } catch (const InvalidInput& error) {
      refuse_value(flag.name, error.what());
    }
  }
  find_libraries(options);
  return options;
}

Flags recipe_flags() {
  return {{"--preprocess", "TEXT", "A recipe, in place of the model's own."},
          {"--input", "NAME", "The input that takes frames."},
          {"--on-device", "", "Leave normalisation to a device that can do it."}};
}

ModelOptions model_options(const Arguments& arguments) {
  ModelOptions options;
  if (const auto recipe = arguments.word("--preprocess")) options.recipe = Recipe::parse(*recipe);
  options.input = arguments.word("--input").value_or("");
  options.on_device = arguments.has("--on-device");
  return options;
}

std::vector<std::filesystem::path> files_read_by(const std::vector<std::filesystem::path>& models,
                                                 const SessionOptions& options) {
  std::vector<std::filesystem::path> files{options.ort_library, options.acl_library,
                                           options.kplus_library, options.firmware,
                                           options.cache_dir};
  for (const auto& plugin : options.plugins) files.push_back(plugin.second);
  for (const std::filesystem::path& model : models) {
    if (model.empty()) continue;
    files.insert(files.end(), {model, sidecar_path(model)});
    for (const std::filesystem::path& weights : weight_files(model)) files.push_back(weights);
  }
  return files;
}

}  // namespace edgert::runner
