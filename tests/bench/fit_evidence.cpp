// Checks the weights of src/vision/detect/evidence.h on a labelled folder, and fits them again.
//
//   fit_evidence FOLDER DETECTOR...      `yunet centerface` for with_two_detectors, `yunet` for
//   with_one_detector
//
// labelled_photos.h describes the folder. The fit seeks the weights that find most faces without more false
// area than today's. Adopt them only if the photos that are held out gain too.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/boxes.h"
#include "core/error.h"
#include "engine/cpu/open.h"
#include "labelled_photos.h"
#include "vision/detect/finder.h"

namespace facemill::face {
namespace {

/// What keeping one doubtful face would gain and cost.
struct Choice {
  Evidence evidence;
  std::vector<int> finds;  ///< The numbers of the labels that it hits.
  float false_share = 0;   ///< The share of the photo that it takes, outside the label that it overlaps most.
};

struct Photos {
  int count = 0;
  int labels = 0;
  std::set<int> found_surely;
  std::vector<Choice> choices;
};

struct Outcome {
  std::size_t found = 0;
  float false_share = 0;  ///< It is that of the doubtful faces alone, in the average photo.
};

void add_photo(Photos& photos, const std::vector<Label>& labels, const FirstStage& found) {
  const std::vector<DoubtfulFace>& doubtful = found.doubtful;
  std::vector<Choice> choices;
  for (const auto& [face, evidence] : doubtful) choices.push_back({evidence, {}, evidence.share});
  for (const Label& label : labels) {
    const Box& box = label.box;
    const bool counts = label.counts;
    const auto hits = [&](const Face& face) { return counts && overlap_of(face.box, box) >= hit_overlap; };
    if (std::ranges::any_of(found.sure, hits)) photos.found_surely.insert(photos.labels);
    for (std::size_t i = 0; i < doubtful.size(); ++i) {
      const auto& [face, evidence] = doubtful[i];
      if (hits(face)) choices[i].finds.push_back(photos.labels);
      const float outside = 1 - common_area(face.box, box) / face.box.area();
      choices[i].false_share = std::min(choices[i].false_share, outside * evidence.share);
    }
    if (counts) ++photos.labels;
  }
  photos.choices.insert(photos.choices.end(), choices.begin(), choices.end());
  ++photos.count;
}

Photos search(const std::vector<LabelledPhoto>& half, Backend& backend, FaceFinder& finder) {
  Photos photos;
  for (const auto& [image, labels] : half) {
    Scene scene{.picture = backend.upload(image)};
    add_photo(photos, labels, finder.run_first_stage({&scene, 1}, {.effort = Effort::thorough}).front());
  }
  return photos;
}

/// `searched` are the weights with which the evidence was gathered.
Outcome outcome_of(const Photos& photos, const EvidenceWeights& weights, const EvidenceWeights& searched) {
  std::set<int> found = photos.found_surely;
  float false_share = 0;
  for (const Choice& choice : photos.choices) {
    Evidence evidence = choice.evidence;
    if (searched.others > 0) {
      const float others =
          (evidence.detectors - searched.first_share() * evidence.first) / (1 - searched.first_share());
      evidence.detectors = std::lerp(others, evidence.first, weights.first_share());
    }
    if (weights.score(evidence) < weights.needed(evidence)) continue;
    found.insert(choice.finds.begin(), choice.finds.end());
    false_share += choice.false_share;
  }
  return {found.size(), false_share / static_cast<float>(photos.count)};
}

struct Field {
  std::string_view name;
  float EvidenceWeights::*member;
  float step;
};

constexpr std::array<Field, 8> fields{{{"first", &EvidenceWeights::first, 0.05F},
                                       {"others", &EvidenceWeights::others, 0.05F},
                                       {"needed_if_small", &EvidenceWeights::needed_if_small, 0.05F},
                                       {"needed_if_large", &EvidenceWeights::needed_if_large, 0.05F},
                                       {"large_share", &EvidenceWeights::large_share, 0.0025F},
                                       {"turned_penalty", &EvidenceWeights::turned_penalty, 0.05F},
                                       {"firm_belief", &EvidenceWeights::firm_belief, 0.5F},
                                       {"mesh_bonus", &EvidenceWeights::mesh_bonus, 0.05F}}};

/// Moves one weight at a time, for as long as that finds more faces. A weight that is 0 is not in use.
EvidenceWeights fit(const Photos& photos, const EvidenceWeights& today) {
  const Outcome start = outcome_of(photos, today, today);
  EvidenceWeights best = today;
  std::size_t most = start.found;
  for (std::size_t before = 0; before != most;) {
    before = most;
    for (const Field& field : fields) {
      if (today.*field.member == 0) continue;
      for (const float steps : {-1.F, 1.F, -2.F, 2.F, -4.F, 4.F}) {
        EvidenceWeights tried = best;
        tried.*field.member += steps * field.step;
        if (tried.*field.member < field.step / 2 || tried.first + tried.others > 1) continue;
        const Outcome outcome = outcome_of(photos, tried, today);
        if (outcome.found <= most || outcome.false_share > start.false_share) continue;
        best = tried;
        most = outcome.found;
      }
    }
  }
  return best;
}

void check_and_fit(const std::string& folder, const std::vector<std::string>& detectors) {
  const std::unique_ptr<Backend> backend = cpu::open_backend();
  std::optional<Landmarker> mesh;
  if (models::is_installed("facemesh"))
    mesh.emplace(*backend, models::load_model("facemesh", models::Role::landmarker));
  FaceFinder finder(*backend, detectors, [&] { return mesh ? &*mesh : nullptr; });
  const auto labelled = read_halves(folder);
  const std::array<Photos, 2> halves = {search(labelled[0], *backend, finder),
                                        search(labelled[1], *backend, finder)};

  const EvidenceWeights& today = finder.weights();
  const EvidenceWeights fitted = fit(halves[0], today);
  fmt::print("{:32}{:>10}{:>10}\n", "", "today", "fitted");
  for (const Field& field : fields)
    fmt::print("{:32}{:10.4f}{:10.4f}\n", field.name, today.*field.member, fitted.*field.member);
  for (const Photos& photos : halves) {
    const Outcome before = outcome_of(photos, today, today);
    const Outcome after = outcome_of(photos, fitted, today);
    fmt::print("\n{} photos {}, with {} faces, of which {} are sure\n", photos.count,
               &photos == halves.data() ? "fitted on" : "held out", photos.labels,
               photos.found_surely.size());
    fmt::print("{:32}{:10}{:10}\n", "faces found", before.found, after.found);
    fmt::print("{:32}{:10.3f}{:10.3f}\n", "false area, % of a photo", 100 * before.false_share,
               100 * after.false_share);
  }
}

}  // namespace
}  // namespace facemill::face

int main(int count, char** words) try {
  if (count < 3) throw facemill::UsageError("usage: fit_evidence FOLDER DETECTOR...");
  facemill::face::check_and_fit(words[1], {words + 2, words + count});
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "fit_evidence: %s\n", error.what());
  return 3;
}
