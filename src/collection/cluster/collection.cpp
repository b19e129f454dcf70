#include "collection/cluster/collection.h"

#include <fmt/format.h>

#include <numeric>
#include "collection/cluster/numbered_albums.h"
#include "core/boxes.h"
#include "core/error.h"
#include "core/hash.h"
#include "core/paths.h"
#include "core/system/lines.h"
#include "core/system/signals.h"
#include "pipeline/records/json.h"
#include "vision/face/quality.h"

namespace facemill::cluster {
namespace {

using people::nobody;

/// The value that occurs most often.
int commonest(const std::vector<int>& values) {
  std::map<int, int> counts;
  for (const int value : values) ++counts[value];
  return std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; })->first;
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
    // An earlier run gave it this number, and this one gives numbers anew.
    const bool is_numbered = face.distance && is_group_number(face.person);
    const bool is_ruled_out = face.distance && !face.may_be(face.person);
    const std::string name = is_numbered || is_ruled_out ? "" : face.person;
    if (is_numbered && !is_ruled_out) earlier_groups_[face.person].push_back(members_.size());
    if (!face.not_person.empty() && name.empty()) exclusions_[members_.size()] = face.not_person;
    add_member(std::move(embeddings[i]), {.photo = photo, .vagueness = 1 - face::legibility_of(face)}, name);
    shots_.push_back({face.quality.value_or(0), shot_of(record), record.frame.value_or(0)});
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

  return people::link_members(
      ordered, {embeddings_.front().size(), grouping.max_distance,
                std::bind_front(&Collection::share_out, this), grouping.gpu, grouping.distrusts_pairs});
}

/// Takes faces out of the groups that they were taken out of before, and groups those among themselves. A
/// number stands for the group that most of its earlier members are in now.
void Collection::obey_exclusions(std::vector<people::Membership>& memberships, const Grouping& grouping) {
  if (exclusions_.empty()) return;
  std::vector<std::size_t> places(order_.size());
  for (std::size_t i = 0; i < order_.size(); ++i) places[order_[i]] = i;
  std::map<std::string, int> successors;
  for (const auto& [number, members] : earlier_groups_) {
    std::vector<int> groups;
    for (const std::size_t member : members) groups.push_back(memberships[places[member]].group);
    successors[number] = commonest(groups);
  }
  std::vector<std::size_t> expelled;
  for (const auto& [member, names] : exclusions_) {
    const people::Membership& own = memberships[places[member]];
    const auto is_own_group = [&](const std::string& name) {
      return (own.name != nobody && names_[own.name] == name) ||
             (successors.contains(name) && successors[name] == own.group);
    };
    if (own.group != nobody && std::ranges::any_of(names, is_own_group)) expelled.push_back(places[member]);
  }
  if (expelled.empty()) return;
  std::ranges::sort(expelled);
  std::vector<people::Member> apart;
  for (const std::size_t place : expelled) apart.push_back(members_[order_[place]]);
  const std::vector<people::Membership> regrouped = people::link_members(
      apart, {embeddings_.front().size(), grouping.max_distance,
              std::bind_front(&Collection::share_out, this), nullptr, grouping.distrusts_pairs});
  for (std::size_t i = 0; i < expelled.size(); ++i) {
    people::Membership& own = memberships[expelled[i]] = regrouped[i];
    if (own.group != nobody) own.group += static_cast<int>(members_.size());
  }
}

/// Notes what each earlier number has become. A number that no face came with can only mean this run's group.
void Collection::renumber_groups() {
  for (const auto& [number, members] : earlier_groups_) {
    std::vector<int> people;
    for (const std::size_t member : members) people.push_back(assignments_[member].person);
    const int person = commonest(people);
    new_names_[number] = person == nobody ? "" : names_[person];
  }
  for (const auto& [member, names] : exclusions_) {
    Assignment& own = assignments_[member];
    if (own.person != nobody && !new_names_.contains(names_[own.person]) &&
        std::ranges::count(names, names_[own.person]) != 0)
      own = {};
  }
}

Collection::Summary Collection::group(const Grouping& grouping) {
  if (members_.empty()) return {};
  std::vector<people::Membership> memberships = link(grouping);
  obey_exclusions(memberships, grouping);
  std::vector<int> sizes(members_.size() + exclusions_.size());
  // Look-alikes in one picture, such as masks or posters, are no person who recurs.
  HashSet counted;
  for (std::size_t i = 0; i < memberships.size(); ++i) {
    const people::Membership& one = memberships[i];
    if (one.group == nobody || one.name != nobody) continue;
    const Shot& shot = shots_[order_[i] - references_];
    const std::uint64_t key = hash_of(fmt::format("{} {}", one.group, shot.frame), shot.id);
    if (!counted.contains(key)) ++sizes[one.group];
    counted.insert(key);
  }
  std::vector<int> unnamed;
  for (int group = 0; group < std::ssize(sizes); ++group) {
    if (sizes[group] >= grouping.min_group) unnamed.push_back(group);
  }
  std::stable_sort(unnamed.begin(), unnamed.end(), [&](int a, int b) { return sizes[a] > sizes[b]; });
  std::vector<int> person_of(sizes.size(), nobody);
  std::size_t next = 0;
  for (const int group : unnamed) {
    while (numbers_.contains(fmt::format("p{}", next)) ||
           grouping.occupied_numbers.contains(fmt::format("p{}", next)))
      ++next;
    person_of[group] = number_of(fmt::format("p{}", next));
  }

  assignments_.resize(members_.size());
  for (std::size_t i = 0; i < memberships.size(); ++i) {
    const auto& [group, name, distance] = memberships[i];
    assignments_[order_[i]] = {name != nobody || group == nobody ? name : person_of[group], distance};
  }
  renumber_groups();

  Summary summary;
  std::vector<bool> present(names_.size());
  for (const auto& [person, distance] : std::span(assignments_).subspan(references_)) {
    if (person == nobody) {
      ++summary.strangers;
    } else {
      present[person] = true;
    }
  }
  summary.people = std::count(present.begin(), present.end(), true);
  return summary;
}

BestShots Collection::best_shots(std::size_t count) const {
  std::vector<std::size_t> ranked(shots_.size());
  std::iota(ranked.begin(), ranked.end(), 0);
  std::ranges::sort(ranked, std::greater<>(), [&](std::size_t i) { return shots_[i]; });
  BestShots best;
  for (const std::size_t i : ranked) {
    const int person = assignments_[references_ + i].person;
    if (person == nobody) continue;
    if (std::set<std::uint64_t>& own = best[names_[person]]; own.size() < count) own.insert(shots_[i].id);
  }
  return best;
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
        assign(record.faces.value()[i], assignments_.at(member++));
      visit(record);
    }
  }
}

void Collection::assign(FaceRecord& face, const Assignment& assignment) const {
  for (std::string& name : face.not_person) {
    if (const auto now = new_names_.find(name); now != new_names_.end()) name = now->second;
  }
  std::erase(face.not_person, "");
  if (!face.person.empty() && !face.distance) return;  // It stays plain that somebody gave the name.
  face.person = assignment.person == nobody ? "" : names_[assignment.person];
  face.distance = assignment.person == nobody ? std::nullopt : std::optional(assignment.distance);
}

void Collection::share_out(std::size_t parts, const std::function<void(std::size_t)>& part) {
  pool_.for_ranges(static_cast<Index>(parts), 64, [&](Index first, Index last) {
    for (Index i = first; i < last; ++i) part(i);
  });
}

}  // namespace facemill::cluster
