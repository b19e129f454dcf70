#include "collection/cluster/collection.h"

#include <fmt/format.h>

#include "core/boxes.h"
#include "core/error.h"
#include "core/hash.h"
#include "core/system/lines.h"
#include "core/system/signals.h"
#include "pipeline/records/json.h"

namespace facemill::cluster {
namespace {

using people::nobody;

/// Embeddings of such faces resemble each other more than they do their people.
bool is_doubtful(const FaceRecord& face) {
  return longer_side(face.box) < 32 || face.score.value_or(1) < 0.5F || face.presence.value_or(1) < 0.1F ||
         face.sharpness.value_or(1) < 0.1F;
}

/// Whether it is one of p0, p1 and so on, which an earlier run gave and this one gives anew.
bool is_group_number(const FaceRecord& face) {
  return face.distance && face.person.starts_with('p') && face.person.size() > 1 &&
         face.person.find_first_not_of("0123456789", 1) == std::string::npos;
}

std::uint64_t hash_of_embedding(std::span<const float> embedding) {
  return hash_of({reinterpret_cast<const char*>(embedding.data()), embedding.size_bytes()});
}

}  // namespace

void Collection::add_references(const people::Gallery& gallery) {
  for (const auto& [name, embedding] : gallery.references)
    add_member(embedding, {.photo = hash_of(name, hash_of_embedding(embedding))}, name);
  references_ = members_.size();
}

void Collection::add(Record& record) {
  std::vector<people::Embedding> embeddings;
  try {
    if (!record.failed()) embeddings = embeddings_of(record);
  } catch (const InputError& error) {
    record.fail(error.code(), fmt::format("{}: {}", record.where(), error.what()));
  }
  const std::uint64_t photo = hash_of(record.where(), record.frame.value_or(0));
  for (std::size_t i = 0; i < embeddings.size(); ++i) {
    const FaceRecord& face = record.faces.value()[i];
    const std::string name = is_group_number(face) ? "" : face.person;
    add_member(std::move(embeddings[i]), {.photo = photo, .doubtful = name.empty() && is_doubtful(face)},
               name);
  }
  spool_.write(bytes_of(format_record(record)));
}

std::vector<people::Embedding> Collection::embeddings_of(const Record& record) {
  std::vector<people::Embedding> all;
  for (const FaceRecord& face : record.faces.value()) {
    if (record.embedder != embedder_) {
      throw InputError("other_embedder",
                       fmt::format("its embeddings are by {}, and cannot be compared with those by {}",
                                   record.embedder, embedder_));
    }
    people::Embedding& embedding = all.emplace_back(stored_.of(face));
    const std::size_t length = (embeddings_.empty() ? all.front() : embeddings_.front()).size();
    if (embedding.size() != length)
      throw InputError("other_embedder",
                       fmt::format("face {} has an embedding of {} numbers, and others of {}", face.id,
                                   embedding.size(), length));
    if (!people::normalise(embedding))
      throw InputError("bad_record", fmt::format("the embedding of face {} has no direction", face.id));
  }
  return all;
}

void Collection::add_member(people::Embedding embedding, people::Member member, const std::string& name) {
  member.embedding = embeddings_.emplace_back(std::move(embedding)).data();
  if (!name.empty()) member.name = number_of(name);
  members_.push_back(member);
}

int Collection::number_of(const std::string& name) {
  const auto [found, is_new] = numbers_.try_emplace(name, static_cast<int>(names_.size()));
  if (is_new) names_.push_back(name);
  return found->second;
}

std::vector<people::Membership> Collection::link(const Grouping& grouping) {
  std::vector<std::tuple<std::uint64_t, std::uint64_t, std::size_t>> keys;
  for (std::size_t i = 0; i < members_.size(); ++i)
    keys.emplace_back(hash_of_embedding(embeddings_[i]), members_[i].photo, i);
  std::sort(keys.begin(), keys.end());
  std::vector<people::Member> ordered;
  for (const auto& key : keys) ordered.push_back(members_[order_.emplace_back(std::get<2>(key))]);

  return people::link_members(ordered, {embeddings_.front().size(), grouping.max_distance,
                                        std::bind_front(&Collection::share_out, this), grouping.gpu});
}

Collection::Summary Collection::group(const Grouping& grouping) {
  if (members_.empty()) return {};
  const std::vector<people::Membership> memberships = link(grouping);
  std::vector<int> sizes(members_.size());
  for (const people::Membership& one : memberships) {
    if (one.group != nobody && one.name == nobody) ++sizes[one.group];
  }
  std::vector<int> unnamed;
  for (int group = 0; group < std::ssize(sizes); ++group) {
    if (sizes[group] >= grouping.min_group) unnamed.push_back(group);
  }
  std::stable_sort(unnamed.begin(), unnamed.end(), [&](int a, int b) { return sizes[a] > sizes[b]; });
  std::vector<int> person_of(members_.size(), nobody);
  std::size_t next = 0;
  for (const int group : unnamed) {
    while (numbers_.contains(fmt::format("p{}", next))) ++next;
    person_of[group] = number_of(fmt::format("p{}", next));
  }

  verdicts_.resize(members_.size());
  Summary summary;
  std::vector<bool> present(names_.size());
  for (std::size_t i = 0; i < memberships.size(); ++i) {
    const auto& [group, name, distance] = memberships[i];
    const int person = name != nobody || group == nobody ? name : person_of[group];
    verdicts_[order_[i]] = {person, distance};
    if (order_[i] < references_) continue;
    if (person == nobody) {
      ++summary.strangers;
    } else {
      present[person] = true;
    }
  }
  summary.people = std::count(present.begin(), present.end(), true);
  return summary;
}

void Collection::for_each_record(const std::function<void(Record&)>& visit) {
  constexpr std::size_t portion_bytes = std::size_t{1} << 20U;
  LineReader lines(bytes_from(spool_));
  for (std::size_t member = references_;;) {
    stop_if_signalled();
    std::vector<std::string> portion;
    for (std::size_t bytes = 0; bytes < portion_bytes; bytes += portion.back().size()) {
      std::string line = lines.next();
      if (line.empty()) break;
      portion.push_back(std::move(line));
    }
    if (portion.empty()) return;
    std::vector<Record> records(portion.size());
    share_out(portion.size(), [&](std::size_t i) { records[i] = parse_record(portion[i], ""); });
    for (Record& record : records) {
      for (std::size_t i = 0; !record.failed() && i < record.faces.value().size(); ++i)
        give_verdict(record.faces.value()[i], verdicts_.at(member++));
      visit(record);
    }
  }
}

void Collection::give_verdict(FaceRecord& face, const Verdict& verdict) const {
  if (!face.person.empty() && !face.distance) return;  // It stays plain that somebody gave the name.
  face.person = verdict.person == nobody ? "" : names_[verdict.person];
  face.distance = verdict.person == nobody ? std::nullopt : std::optional(verdict.distance);
}

void Collection::share_out(std::size_t parts, const std::function<void(std::size_t)>& part) {
  pool_.for_ranges(static_cast<Index>(parts), 64, [&](Index first, Index last) {
    for (Index i = first; i < last; ++i) part(i);
  });
}

}  // namespace facemill::cluster
