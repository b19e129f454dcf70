#include "vision/people/linkage.h"

#include <deque>
#include <map>
#include <queue>
#include <utility>

#include "core/system/signals.h"
#include "vision/people/all_pairs.h"
#include "vision/people/embedding.h"
#include "vision/people/neighbours.h"

namespace facemill::people {
namespace {

constexpr std::size_t neighbours = 12;
constexpr int most_rounds = 8;
// Shares of the limit. A face and its mirror image are nearly the same.
constexpr float nearly_the_same = 0.4F;
// The embeddings of vague faces all lean one way, so two of them come far nearer by chance than one of them
// and a plain face do. tests/bench/strangers.py measures how near.
constexpr float share_for_both_vague = 0.5F;
constexpr float share_for_one_vague = 0.08F;
// A mean over many pairs hardly strays, but the distance of a single pair does.
constexpr float share_for_one_pair = 0.1F;

/// So vague a face may join a group, but has no say in how groups form.
bool is_doubtful(const Member& member) { return member.name == nobody && member.vagueness > 0.7F; }

struct Edge {
  float distance = 0;
  int a = 0;
  int b = 0;

  auto operator<=>(const Edge&) const = default;
};

/// Gives the shortest first. Most edges are known from the start, and sorting them is far cheaper than a
/// heap.
class EdgeQueue {
 public:
  explicit EdgeQueue(std::vector<Edge> edges) : sorted_(std::move(edges)) {
    for (Edge& edge : sorted_) {
      if (edge.a > edge.b) std::swap(edge.a, edge.b);
    }
    std::sort(sorted_.begin(), sorted_.end(), std::greater<>());
    sorted_.erase(std::unique(sorted_.begin(), sorted_.end()), sorted_.end());
  }

  bool empty() const { return sorted_.empty() && pushed_.empty(); }
  void push(const Edge& edge) { pushed_.push(edge); }

  Edge pop() {
    const bool was_pushed = sorted_.empty() || (!pushed_.empty() && sorted_.back() > pushed_.top());
    const Edge shortest = was_pushed ? pushed_.top() : sorted_.back();
    if (!was_pushed) sorted_.pop_back();
    // Many edges come to join the same two groups.
    while (!pushed_.empty() && pushed_.top() == shortest) pushed_.pop();
    return shortest;
  }

 private:
  std::vector<Edge> sorted_;
  std::priority_queue<Edge, std::vector<Edge>, std::greater<>> pushed_;
};

/// The mean distance between two groups is 1 less the product of their mean vectors, so their sums suffice.
struct Group {
  int size = 1;
  int name = nobody;
  float vagueness = 0;                           ///< The mean of its members.
  std::vector<float> sum;                        ///< Empty while it has one member.
  std::multimap<std::uint64_t, int> in_company;  ///< By photo, the members whose photo has other faces.
};

class Linker {
 public:
  Linker(std::span<const Member> members, const Linkage& linkage)
      : members_(members), linkage_(linkage), parents_(members.size()), groups_(members.size()) {
    std::iota(parents_.begin(), parents_.end(), 0);
    by_photo_ = parents_;
    std::stable_sort(by_photo_.begin(), by_photo_.end(),
                     [&](int a, int b) { return members[a].photo < members[b].photo; });
    for (std::size_t i = 0; i < members.size(); ++i)
      groups_[i] = {.name = members[i].name, .vagueness = members[i].vagueness};
    for_each_company([&](std::span<const int> company) {
      for (const int member : company) groups_[member].in_company.emplace(members[member].photo, member);
    });
  }

  std::vector<Membership> link() && {
    // A group's members may have only each other for neighbours, so later rounds search among the groups.
    for (int round = 0; round < most_rounds; ++round) {
      const std::vector<int> roots = sure_roots();
      if (merge_along(edges_to(roots, roots)) * 100 <= roots.size()) break;
    }
    admit_doubtful();
    std::vector<Membership> memberships;
    for (int member = 0; member < std::ssize(members_); ++member)
      memberships.push_back(membership_of(member));
    for_each_company([&](std::span<const int> company) { keep_apart(company, memberships); });
    return memberships;
  }

 private:
  template <class Visit>
  void for_each_company(const Visit& visit) const {
    for (auto first = by_photo_.begin(); first != by_photo_.end();) {
      const auto last = std::find_if(first, by_photo_.end(),
                                     [&](int it) { return members_[it].photo != members_[*first].photo; });
      if (last - first > 1) visit(std::span(first, last));
      first = last;
    }
  }

  int root_of(int member) {
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }

  std::vector<int> sure_roots() const {
    std::vector<int> roots;
    for (int i = 0; i < std::ssize(members_); ++i) {
      if (parents_[i] == i && !is_doubtful(members_[i])) roots.push_back(i);
    }
    return roots;
  }

  std::span<const float> embedding_of(int member) const {
    return {members_[member].embedding, linkage_.length};
  }
  std::span<const float> sum_of(int root) const {
    return groups_[root].sum.empty() ? embedding_of(root) : groups_[root].sum;
  }

  Edge edge(int a, int b) const {
    const float pairs = static_cast<float>(groups_[a].size) * static_cast<float>(groups_[b].size);
    return {1 - dot(sum_of(a).data(), sum_of(b).data(), linkage_.length) / pairs, a, b};
  }

  Embedding centre_of(int root) const {
    Embedding centre(sum_of(root).begin(), sum_of(root).end());
    normalise(centre);
    return centre;
  }

  /// `made` keeps those that are no member's own embedding.
  std::vector<const float*> centres_of(std::span<const int> roots, std::deque<Embedding>& made) const {
    std::vector<const float*> centres;
    for (const int root : roots)
      centres.push_back(groups_[root].size == 1 ? members_[root].embedding
                                                : made.emplace_back(centre_of(root)).data());
    return centres;
  }

  /// As `nearest_of_all`, but in no order.
  std::vector<int> nearest(std::span<const int> roots, std::span<const int> seekers) const {
    std::deque<Embedding> made;
    const std::vector<const float*> candidates = centres_of(roots, made);
    const std::vector<const float*> queries = centres_of(seekers, made);
    if (linkage_.gpu != nullptr)
      return nearest_of_all(*linkage_.gpu, {candidates, linkage_.length}, {queries, linkage_.length},
                            neighbours);
    NeighbourIndex index(linkage_.length);
    for (const float* candidate : candidates) {
      stop_if_signalled();
      index.add(candidate);
    }
    std::vector<int> found(queries.size() * neighbours, nobody);
    linkage_.share_out(queries.size(), [&](std::size_t i) {
      stop_if_signalled();
      int* next = &found[i * neighbours];
      for (const std::size_t number : index.nearest(queries[i], neighbours))
        *next++ = static_cast<int>(number);
    });
    return found;
  }

  /// From each of `seekers` to those of its neighbours among `roots` that are within the limit.
  std::vector<Edge> edges_to(std::span<const int> roots, std::span<const int> seekers) const {
    const std::vector<int> found = nearest(roots, seekers);
    std::vector<Edge> edges(found.size(), {INFINITY});
    linkage_.share_out(seekers.size(), [&](std::size_t seeker) {
      for (std::size_t i = seeker * neighbours; i < (seeker + 1) * neighbours; ++i) {
        if (found[i] != nobody) edges[i] = edge(seekers[seeker], roots[found[i]]);
      }
    });
    std::erase_if(edges,
                  [&](const Edge& it) { return it.a == it.b || it.distance >= linkage_.max_distance; });
    return edges;
  }

  /// Returns how many merges it made.
  std::size_t merge_along(std::vector<Edge> edges) {
    std::size_t merges = 0;
    for (EdgeQueue queue(std::move(edges)); !queue.empty();) {
      const Edge queued = queue.pop();
      const auto [a, b] = std::minmax({root_of(queued.a), root_of(queued.b)});
      if (a == b) continue;
      // The groups may have grown since it was queued.
      if (const Edge now = edge(a, b); now.distance > queued.distance) {
        if (now.distance < linkage_.max_distance) queue.push(now);
      } else if (now.distance < limit_for(groups_[a], groups_[b]) && may_merge(groups_[a], groups_[b])) {
        groups_[a].size < groups_[b].size ? absorb(b, a) : absorb(a, b);
        ++merges;
      }
    }
    return merges;
  }

  float limit_for(const Group& a, const Group& b) const {
    const float pairs = static_cast<float>(a.size) * static_cast<float>(b.size);
    return linkage_.max_distance * (1 - share_for_both_vague * a.vagueness * b.vagueness -
                                    share_for_one_vague * (a.vagueness + b.vagueness) -
                                    (linkage_.distrusts_pairs ? share_for_one_pair / std::sqrt(pairs) : 0));
  }

  bool are_two_people(int a, int b) const {
    return distance(embedding_of(a), embedding_of(b)) > nearly_the_same * linkage_.max_distance;
  }

  /// One collage must not cut a person in two, so a few clashes pass here, and `keep_apart` settles them.
  bool may_merge(const Group& a, const Group& b) const {
    if (a.name != nobody && b.name != nobody && a.name != b.name) return false;
    if (a.in_company.size() > b.in_company.size()) return may_merge(b, a);
    int clashes = 0;
    for (const auto& [photo, member] : a.in_company) {
      const auto other = b.in_company.find(photo);
      if (other != b.in_company.end() && are_two_people(member, other->second)) ++clashes;
    }
    const int smaller = std::min(a.size, b.size);
    return clashes <= std::max(smaller / 4, smaller > 1 ? 1 : 0);
  }

  void absorb(int root, int other) {
    Group& group = groups_[root];
    if (group.sum.empty()) group.sum.assign(embedding_of(root).begin(), embedding_of(root).end());
    std::transform(group.sum.begin(), group.sum.end(), sum_of(other).begin(), group.sum.begin(),
                   std::plus<>());
    Group gone = std::exchange(groups_[other], {});
    group.size += gone.size;
    group.vagueness = std::lerp(group.vagueness, gone.vagueness,
                                static_cast<float>(gone.size) / static_cast<float>(group.size));
    group.name = std::max(group.name, gone.name);
    group.in_company.merge(gone.in_company);
    parents_[other] = root;
  }

  /// The groups' sums stay as they are, so that no doubtful face draws in another.
  void admit_doubtful() {
    std::vector<int> doubtful;
    for (int i = 0; i < std::ssize(members_); ++i) {
      if (is_doubtful(members_[i])) doubtful.push_back(i);
    }
    if (doubtful.empty()) return;
    std::vector<Edge> edges = edges_to(sure_roots(), doubtful);
    std::sort(edges.begin(), edges.end(), std::greater<>());
    for (const Edge& nearer : edges) {
      if (nearer.distance < limit_for(groups_[nearer.a], groups_[nearer.b])) parents_[nearer.a] = nearer.b;
    }
  }

  Membership membership_of(int member) {
    const int root = root_of(member);
    return {root, groups_[root].name, distance(embedding_of(member), centre_of(root))};
  }

  /// Of two people in one photo and one group, the one nearer to its centre stays.
  void keep_apart(std::span<const int> company, std::vector<Membership>& memberships) const {
    std::vector<int> ranked(company.begin(), company.end());
    const auto rank = [&](int it) {
      return std::tuple(memberships[it].group, members_[it].name == nobody, memberships[it].distance, it);
    };
    std::sort(ranked.begin(), ranked.end(), [&](int a, int b) { return rank(a) < rank(b); });
    int best = ranked.front();
    for (const int member : ranked) {
      if (memberships[member].group != memberships[best].group) best = member;
      if (members_[member].name == nobody && member != best && are_two_people(member, best))
        memberships[member] = {};
    }
  }

  std::span<const Member> members_;
  const Linkage& linkage_;
  std::vector<int> parents_;
  std::vector<int> by_photo_;
  std::vector<Group> groups_;  ///< Those of roots count.
};

}  // namespace

std::vector<Membership> link_members(std::span<const Member> members, const Linkage& linkage) {
  return Linker(members, linkage).link();
}

}  // namespace facemill::people
