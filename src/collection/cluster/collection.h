#pragma once

#include <deque>
#include <map>

#include "collection/cluster/shots.h"
#include "collection/cluster/stored_embeddings.h"
#include "engine/cpu/thread_pool.h"
#include "vision/people/gallery.h"
#include "vision/people/linkage.h"

namespace facemill::cluster {

/// Takes records one by one, groups their faces, and gives the records back with people in them. They wait
/// in a temporary file, so that only the embeddings take memory.
class Collection {
 public:
  struct Grouping {
    float max_distance = 0;
    int min_group = 2;  ///< Of pictures. A group with a name may be smaller.
    Backend* gpu = nullptr;
    std::set<std::string> occupied_numbers;  ///< No group gets one of these.
    bool distrusts_pairs = false;            ///< As in people::Linkage.
  };

  struct Summary {
    std::size_t people = 0;
    std::size_t strangers = 0;  ///< Faces of nobody.
  };

  Collection(std::string embedder, int threads) : embedder_(std::move(embedder)), pool_(threads) {}

  /// Call it before any record is added.
  void add_references(const people::Gallery& gallery);
  /// Every face has an embedding, listed or stored. Fails the record if one is of no use.
  void add(Record& record);
  std::size_t face_count() const { return members_.size(); }

  Summary group(const Grouping& grouping);
  /// Call it after `group`.
  BestShots best_shots(std::size_t count) const;
  /// In the order in which they were added. Call it after `group`.
  void for_each_record(const std::function<void(Record&)>& visit);

 private:
  struct Shot {
    float quality = 0;
    std::uint64_t id = 0;
    int frame = 0;

    auto operator<=>(const Shot&) const = default;
  };

  struct Assignment {
    int person = people::nobody;  ///< In `names_`.
    float distance = 0;
  };

  std::vector<people::Embedding> embeddings_of(const Record& record);
  void add_member(people::Embedding embedding, people::Member member, const std::string& name);
  std::vector<people::Membership> link(const Grouping& grouping);
  void obey_exclusions(std::vector<people::Membership>& memberships, const Grouping& grouping);
  void renumber_groups();
  int number_of(const std::string& name);
  void assign(FaceRecord& face, const Assignment& assignment) const;
  void share_out(std::size_t parts, const std::function<void(std::size_t)>& part);

  std::string embedder_;
  cpu::ThreadPool pool_;
  StoredEmbeddings stored_;
  File spool_ = File::temporary();
  std::deque<people::Embedding> embeddings_;
  std::vector<people::Member> members_;  ///< The references, then the records' faces.
  std::size_t references_ = 0;
  std::vector<Shot> shots_;  ///< Of each of the records' faces.
  std::vector<std::string> names_;
  std::map<std::string, int> numbers_;
  std::vector<std::size_t> order_;  ///< The members, in an order that owes nothing to that of the records.
  std::vector<Assignment> assignments_;
  std::map<std::size_t, std::vector<std::string>> exclusions_;  ///< Each `not_person`, by member.
  std::map<std::string, std::vector<std::size_t>>
      earlier_groups_;  ///< The members that came with each group's number.
  std::map<std::string, std::string>
      new_names_;  ///< What most of such a group is called now; empty for nobody.
};

}  // namespace facemill::cluster
