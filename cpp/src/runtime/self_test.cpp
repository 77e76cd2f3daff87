// Running a model's self-test, and the verdict.
#include "edgert/self_test.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iomanip>

#include "base/text.h"
#include "edgert/error.h"
#include "runtime/self_test_cases.h"

namespace edgert {
namespace self_test {
namespace {

// Four small pictures are few, so quantization may cost one finding in four.
constexpr double kLeastKeptFindings = 0.7;
constexpr double kMostError = 0.5;
// Noise takes the outputs away from the right values and the changed ones alike. Only the change
// itself brings them this much nearer to the changed ones.
constexpr double kNearerToChanged = 0.7;

constexpr std::array<std::string_view, kChangeCount> kCauses{
    "its outputs are those for an empty picture",
    "its outputs are those for swapped colour channels",
    "its outputs are those for half the recipe's scale",
    "its outputs are those for twice the recipe's scale",
    "its outputs are those for twice the recipe's std",
};

// Sums of squares over one change's samples, each in its output's range.
struct Distances {
  double to_right = 0;
  double to_changed = 0;
  double between = 0;

  void add(const Sample& sample, double value) {
    to_right += std::pow((value - sample.right) / sample.range, 2);
    to_changed += std::pow((value - sample.changed) / sample.range, 2);
    between += std::pow((static_cast<double>(sample.right) - sample.changed) / sample.range, 2);
  }
  double nearness() const { return to_right > 0 ? std::sqrt(to_changed / to_right) : 1; }
};
using AllDistances = std::array<Distances, kChangeCount>;

// A list after NMS may have another length, and so may any output for another recipe's size.
void add_distances(const Case& each, const std::vector<Tensor>& values, AllDistances& distances) {
  for (const Sample& sample : each.samples) {
    if (sample.output >= values.size()) continue;
    const Tensor& output = values[sample.output];
    if (output.size() != each.output_sizes[sample.output]) continue;
    distances.at(static_cast<std::size_t>(sample.change))
        .add(sample, output.floats()[sample.element]);
  }
}

bool sorts_its_rows(const Head& head) {
  const BoxFormat format = head.options().format.value_or(BoxFormat::kAuto);
  return format == BoxFormat::kCorners || format == BoxFormat::kYolov7 ||
         format == BoxFormat::kRtdetr || format == BoxFormat::kDetr;
}

void judge_outputs(const AllDistances& distances, const Head& head, SelfTestReport& report) {
  const auto* nearest =
      std::min_element(distances.begin(), distances.end(),
                       [](const auto& a, const auto& b) { return a.nearness() < b.nearness(); });
  if (nearest->nearness() < kNearerToChanged)
    report.faults.emplace_back(kCauses.at(nearest - distances.begin()));
  const Distances& moved = distances.at(static_cast<std::size_t>(Change::kNoPicture));
  if (moved.between == 0 && head.kind() == HeadKind::kRaw &&
      std::all_of(distances.begin(), distances.end(), [](auto& d) { return d.between == 0; }))
    report.faults.emplace_back("its outputs have other sizes than the original's");
  if (moved.between == 0 || sorts_its_rows(head)) return;
  const double error = std::sqrt(moved.to_right / moved.between);
  if (std::isfinite(error)) report.error = error;
  if (!report.error) {
    report.faults.emplace_back("its outputs hold NaN or infinity");
  } else if (error > kMostError) {
    report.faults.push_back(concat(std::fixed, std::setprecision(0), "its outputs are ",
                                   error * 100, "% off, where ", kMostError * 100, "% is allowed"));
  }
}

void judge_answers(const Head& head, SelfTestReport& report) {
  Agreement counted = report.answers;
  // In so few pictures, weak findings come and go by chance. They count only for want of others.
  if (counted.clear > 0 || head.kind() == HeadKind::kTopk) counted.faded = counted.risen = 0;
  for (const std::string& fault : faults_of(counted, kLeastKeptFindings))
    report.faults.push_back("of the answers, " + fault);
}

void run_cases(const Model& model, const Stored& stored, SelfTestReport& report) {
  const Head head = head_for(model, stored);
  AllDistances distances;
  std::optional<std::string> unreadable;
  for (const Case& each : stored.cases) {
    const NamedTensors outputs = model(each.frame());
    add_distances(each, values_of(outputs, head), distances);
    Case ours;
    try {
      keep_answer(head(outputs, model.preprocess().transform(each.frame())), ours);
      report.answers +=
          match(kept_answer(each, head.kind()), kept_answer(ours, head.kind()), head.options());
    } catch (const Error& error) {
      unreadable = error.what();
    }
  }
  judge_outputs(distances, head, report);
  if (unreadable) {
    report.faults.push_back(*unreadable);
  } else {
    judge_answers(head, report);
  }
}

}  // namespace

void require_pass(const Model& model) {
  const SelfTestReport report = run_self_test(model);
  if (report.passed()) return;
  throw ModelError(concat(
      model.session().path().string(), " fails its self-test on ", report.device, ": ",
      join(report.faults, "; ", [](const std::string& fault) { return fault; }),
      ". The recipe, the device's settings or the file is not what the test was stored with; "
      "`edgert check` gives the detail"));
}

}  // namespace self_test

SelfTestReport run_self_test(const Model& model) {
  const std::string text = model.session().manifest().self_test;
  if (text.empty()) {
    throw InvalidInput(concat(model.session().path().string(),
                              " carries no self-test; store one with `edgert attach --self-test`"));
  }
  const self_test::Stored stored = self_test::Stored::parse(text);
  SelfTestReport report;
  report.pictures = static_cast<int>(stored.cases.size());
  report.device = model.session().device();
  try {
    self_test::run_cases(model, stored, report);
  } catch (const InvalidInput& error) {
    report.faults.emplace_back(error.what());
  }
  return report;
}

void add_fields(Fields& fields, const SelfTestReport& report) {
  fields.add("passed", report.passed());
  fields.add("device", report.device);
  fields.add("pictures", report.pictures);
  fields.add("found", report.answers.found());
  fields.add("kept", report.answers.kept);
  fields.add("lost", report.answers.lost);
  fields.add("added", report.answers.added);
  fields.add("error", fields.rounded(report.error, 3));
  fields.add("faults", list_of(report.faults, [](const std::string& fault) { return fault; }));
}

std::string to_string(const SelfTestReport& report) {
  std::string text = concat("self-test  ", report.passed() ? "passed" : "FAILED", " on ",
                            report.device, ", with ", report.pictures, " pictures");
  const Agreement& answers = report.answers;
  if (answers.found() > 0) {
    text +=
        concat("\nanswers    ", answers.kept, " of ", answers.found(), " kept; of the clear ones, ",
               answers.lost, " lost and ", answers.added, " added");
  }
  if (report.error) {
    text += concat(std::fixed, std::setprecision(1), "\noutputs    ", *report.error * 100,
                   "% off where the pictures move them most");
  }
  for (const std::string& fault : report.faults) text += concat("\nfault      ", fault);
  return text;
}

}  // namespace edgert
