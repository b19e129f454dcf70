#include "collection/review/doubts.h"

#include <algorithm>
#include <map>

#include "pipeline/records/redaction.h"

namespace facemill::review {

Doubts doubts_of(const Record& record) {
  if (record.failed()) return {1, {"failed"}};
  constexpr float sure_score = 0.85F;
  constexpr float huge_share = 0.4F;
  std::map<std::string_view, float> weights;
  const auto doubt = [&](std::string_view reason, float weight) {
    weights[reason] = std::max(weights[reason], weight);
  };
  if (!record.faces || record.faces->empty()) doubt("no face", record.time ? 0.1F : 0.7F);
  if (!record.dropped.empty()) doubt("dropped", 0.75F);
  float least = 1;
  for (const FaceRecord& face : record.faces.value_or(std::vector<FaceRecord>())) {
    const float score = face.score.value_or(1);
    least = std::min(least, score);
    if (score < sure_score) doubt("low score", 0.3F + 0.6F * (1 - score / sure_score));
    if (record.size && face.box.area() > huge_share * static_cast<float>(record.size->area()))
      doubt("huge box", score < sure_score ? 0.9F : 0.3F);
    if (face.track && !face.score) doubt("bridged", 0.4F);
    if (!is_hidden(face)) doubt("visible", 0.25F);
  }
  Doubts doubts{1 - least};
  for (const auto& [reason, weight] : weights) {
    doubts.weight = std::max(doubts.weight, weight);
    doubts.reasons.push_back(reason);
  }
  std::stable_sort(doubts.reasons.begin(), doubts.reasons.end(),
                   [&](auto a, auto b) { return weights[a] > weights[b]; });
  return doubts;
}

}  // namespace facemill::review
