#include "edgert/manifest.h"

#include <utility>

#include "base/text.h"
#include "edgert/error.h"
#include "edgert/head.h"
#include "manifest/formats.h"
#include "manifest/literals.h"
#include "manifest/metadata_keys.h"
#include "manifest/ultralytics.h"

namespace edgert {
namespace {

namespace keys = metadata_keys;

void check_metadata_format(const Metadata& metadata) {
  const auto found = metadata.find(std::string(keys::kFormat));
  if (found == metadata.end()) {
    throw ModelError(concat("the model has edgert metadata but no ", keys::kFormat, " entry"));
  }
  if (!formats::is_known(found->second)) {
    throw ModelError(concat("the model's ", keys::kFormat, " is ", in_quotes(found->second),
                            ", but ", formats::kUpgrade));
  }
}

void read_metadata_entry(const std::string& key, const std::string& value, Manifest& manifest) {
  if (starts_with(key, keys::kRecipePrefix)) {
    manifest.recipes.emplace(key.substr(keys::kRecipePrefix.size()), Recipe::parse(value));
  } else if (starts_with(key, keys::kSessionOptionPrefix)) {
    manifest.session_options.emplace(key.substr(keys::kSessionOptionPrefix.size()), value);
  } else if (key == keys::kHead) {
    manifest.head = HeadOptions::parse(value).text();
  } else if (key == keys::kLabels) {
    manifest.labels = literals::read_names(value);
  } else if (key == keys::kSelfTest) {
    manifest.self_test = value;
  } else if (key == keys::kTail) {
    manifest.tail = value;
  } else if (key != keys::kFormat) {
    throw ModelError(concat("the model's metadata has the unknown key ", in_quotes(key),
                            "; a newer edgert may have written it"));
  }
}

// A model's labels are those of its own head, and would misname the classes of another.
bool reads_other_classes(const HeadOptions& given, const HeadOptions& stored) {
  return given.kind == HeadKind::kRaw || (given.kind && stored.kind && given.kind != stored.kind) ||
         (given.output && stored.output && given.output != stored.output);
}

}  // namespace

Manifest Manifest::carried_by(const Metadata& metadata, const std::vector<TensorInfo>& inputs,
                              const std::vector<TensorInfo>& outputs) {
  return ultralytics::read(metadata, inputs, outputs).updated(from_metadata(metadata));
}

Metadata Manifest::without_makers_word(Metadata metadata) {
  return ultralytics::silenced(std::move(metadata));
}

Manifest Manifest::from_metadata(const Metadata& metadata) {
  Manifest manifest;
  for (const auto& [key, value] : metadata) {
    if (!owns_key(key)) continue;
    check_metadata_format(metadata);
    try {
      read_metadata_entry(key, value, manifest);
    } catch (const InvalidInput& error) {
      throw ModelError(concat("the model's ", in_quotes(key), " cannot be read: ", error.what()));
    }
  }
  return manifest;
}

Metadata Manifest::to_metadata() const {
  Metadata metadata;
  metadata.emplace(keys::kFormat, formats::needed_by(*this));
  for (const auto& [input, recipe] : recipes) {
    recipe.validate();
    metadata.emplace(concat(keys::kRecipePrefix, input), recipe.text());
  }
  for (const auto& [option, value] : session_options)
    metadata.emplace(concat(keys::kSessionOptionPrefix, option), value);
  if (!head.empty()) metadata.emplace(keys::kHead, HeadOptions::parse(head).text());
  if (!labels.empty()) metadata.emplace(keys::kLabels, literals::write_names(labels));
  if (!self_test.empty()) metadata.emplace(keys::kSelfTest, self_test);
  if (!tail.empty()) metadata.emplace(keys::kTail, tail);
  return metadata;
}

bool Manifest::owns_key(std::string_view key) { return starts_with(key, keys::kCommonPrefix); }

// This and the comparison go through the metadata, so that they cover every item that is stored.
Manifest Manifest::updated(const Manifest& changes) const {
  const HeadOptions given = HeadOptions::parse(changes.head);
  const HeadOptions stored = HeadOptions::parse(head);
  Metadata both = changes.to_metadata();
  both.merge(to_metadata());
  Manifest merged = from_metadata(both);
  merged.head = given.over(stored).text();
  if (reads_other_classes(given, stored)) merged.labels = changes.labels;
  return merged;
}

bool operator==(const Manifest& a, const Manifest& b) { return a.to_metadata() == b.to_metadata(); }

Manifest Manifest::with_inputs(const std::map<std::string, std::string>& names) const {
  Manifest renamed = *this;
  renamed.recipes.clear();
  for (const auto& [input, recipe] : recipes) {
    if (const auto name = names.find(input); name != names.end())
      renamed.recipes.emplace(name->second, recipe);
  }
  return renamed;
}

Manifest Manifest::with_outputs(const std::map<std::string, std::string>& names) const {
  Manifest renamed = *this;
  HeadOptions words = HeadOptions::parse(head);
  if (names.empty() || (words.output && names.count(*words.output) == 0)) {
    renamed.head.clear();
    renamed.labels.clear();
  } else if (words.output) {
    words.output = names.at(*words.output);
    renamed.head = words.text();
  }
  return renamed;
}

Recipes recipes_from_metadata(const Metadata& metadata) {
  return Manifest::from_metadata(metadata).recipes;
}

Metadata recipes_to_metadata(const Recipes& recipes) {
  Manifest manifest;
  manifest.recipes = recipes;
  return manifest.to_metadata();
}

}  // namespace edgert
