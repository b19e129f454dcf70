#include "pipeline/faces/naming.h"

#include <fmt/format.h>

#include "core/system/messages.h"

namespace facemill::pipeline {
namespace {

constexpr float least_presence = 0.1F;

people::Gallery::Match match_of(const FaceRecord& face, const people::Gallery& gallery) {
  people::Embedding embedding = face.embedding;
  return people::normalise(embedding) ? gallery.nearest(embedding) : people::Gallery::Match{};
}

}  // namespace

void check_embedder(Record& record, const std::string& embedder, std::size_t length) {
  for (const FaceRecord& face : record.faces.value()) {
    if (face.lists_embedding && (record.embedder != embedder || face.embedding.size() != length)) {
      return record.fail(
          "other_embedder",
          fmt::format("{}: its embeddings are {} numbers by {}, not {} by {}; run embed on it again",
                      record.where(), face.embedding.size(), record.embedder, length, embedder));
    }
  }
}

void name_faces(Record& record, const people::Gallery& gallery) {
  for (FaceRecord& face : record.faces.value()) {
    const people::Gallery::Match match = match_of(face, gallery);
    if (!gallery.is_near(match) || !face.may_be(match.name) || (!face.person.empty() && !face.distance))
      continue;
    face.person = match.name;
    face.distance = match.distance;
  }
}

void spare_given_names(Record& record, const std::vector<std::string>& names) {
  for (FaceRecord& face : record.faces.value()) {
    const bool is_named = !face.person.empty() && std::ranges::find(names, face.person) != names.end();
    face.spare = !is_named ? Spare::none : face.distance ? Spare::unproven : Spare::spared;
    if (face.spare == Spare::unproven)
      notice(fmt::format("some faces are called {} only by an earlier run's guess, and are hidden",
                         face.person));
  }
}

void spare_faces(Record& record, const people::Gallery& gallery, const std::vector<std::string>& names) {
  std::vector<std::pair<people::Gallery::Match, FaceRecord*>> claims;
  for (FaceRecord& face : record.faces.value()) {
    face.spare = Spare::none;
    people::Gallery::Match match = match_of(face, gallery);
    if (gallery.is_near(match) && match.name == face.person &&
        std::find(names.begin(), names.end(), match.name) != names.end())
      claims.emplace_back(std::move(match), &face);
  }
  std::stable_sort(claims.begin(), claims.end(),
                   [](const auto& a, const auto& b) { return a.first.distance < b.first.distance; });
  std::set<std::string> claimed;
  for (const auto& [match, face] : claims) {
    face->spare = face->presence.value_or(1) < least_presence ? Spare::doubtful
                  : !claimed.insert(match.name).second        ? Spare::another_is_nearer
                  : !gallery.is_surely_near(match)            ? Spare::too_far
                  : !gallery.is_clear(match)                  ? Spare::ambiguous
                                                              : Spare::spared;
  }
}

}  // namespace facemill::pipeline
