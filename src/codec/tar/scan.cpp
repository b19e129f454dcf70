#include "codec/tar/scan.h"

#include <deque>
#include <map>

#include "codec/tar/member_reader.h"
#include "core/error.h"
#include "core/hash.h"
#include "core/paths.h"

namespace facemill::pipeline {
namespace {

constexpr std::size_t max_sample_members = 10'000;
/// How much of a tar that is read only once is held back, in case more of its samples' members follow.
constexpr std::size_t most_held_samples = 1024;
constexpr std::uint64_t most_held_bytes = std::uint64_t{32} << 20U;

/// Each photo with the members that share its whole stem, in the order of their first members.
std::vector<TarSample> by_stem(TarSample members) {
  std::vector<TarSample> samples;
  std::map<std::string, std::size_t> places;
  for (TarMember& member : members) {
    const auto [place, is_new] = places.emplace(without_extension(member.name), samples.size());
    if (is_new) samples.emplace_back();
    samples[place->second].push_back(std::move(member));
  }
  return samples;
}

/// WebDataset skips these.
bool is_bookkeeping(std::string_view member) {
  return sample_suffix(member).empty() ||
         (member.starts_with("__") && member.substr(0, member.find('/')).ends_with("__"));
}

/// Visits the neighbours that belong together.
void scan_neighbours(MemberReader& reader, const TarVisitor& visitor) {
  const auto visit = [&](TarSample sample) {
    const TarMember& picture = picture_of(sample);
    if (role_of(picture) != Role::other || !is_bookkeeping(picture.name) || reader.holds_a_picture(picture))
      return visitor.sample(std::move(sample));
    for (const TarMember& member : sample) visitor.passed_over(member.name);
  };
  TarSample run;  // Neighbours with one key.
  const auto finish_run = [&] {
    if (run.empty()) return;
    if (!are_separate_photos(run)) return visit(std::exchange(run, {}));
    for (TarSample& sample : by_stem(std::exchange(run, {}))) visit(std::move(sample));
  };
  try {
    while (std::optional<TarMember> member = reader.next()) {
      const bool is_long = run.size() == max_sample_members;
      if (!run.empty() &&
          (sample_key(member->name) != sample_key(run.front().name) || (is_long && are_separate_photos(run))))
        finish_run();
      run.push_back(std::move(*member));
      if (run.size() > max_sample_members) reader.fail("too_large", "a sample has over 10000 members");
    }
  } catch (const InputError&) {
    const bool lacks_one = !run.empty() && sample_key(reader.cut_member()) == sample_key(run.front().name);
    if (lacks_one) run.push_back({reader.cut_member()});
    if ((lacks_one || !reader.is_whole()) && are_separate_photos(run)) {
      run.pop_back();
    } else if (lacks_one || !reader.is_whole() || run.size() > max_sample_members) {
      run.clear();
    }
    finish_run();
    throw;
  }
  finish_run();
}

/// Whether the members are no sample by themselves, if another has their key.
bool are_side_files(const TarSample& members) {
  const TarMember& likeliest = picture_of(members);
  return role_of(likeliest) >= Role::annotation && !sample_suffix(likeliest.name).empty();
}

std::uint64_t key_of(const TarSample& members) { return hash_of(sample_key(members.front().name)); }

void join(TarSample& sample, TarSample more) { std::ranges::move(more, std::back_inserter(sample)); }

/// Joins side files to their pictures in a tar that can be read twice.
void scan_twice(const std::string& path, MemberReader& reader, const TarVisitor& visitor) {
  std::map<std::uint64_t, TarSample> strays;
  HashSet pictures;
  const auto note = [&](TarSample members) {
    const std::uint64_t key = key_of(members);
    are_side_files(members) ? join(strays[key], std::move(members)) : void(pictures.insert(key));
  };
  try {
    MemberReader ahead(
        path, [](const std::string& /*name*/) {}, false);
    scan_neighbours(ahead, {note});
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the second reading reports it in its place.
  }
  const auto visit = [&](TarSample members) {
    const std::uint64_t key = key_of(members);
    if (are_side_files(members) && pictures.contains(key)) return;
    if (auto more = strays.extract(key); more && pictures.contains(key))
      join(members, std::move(more.mapped()));
    visitor.sample(std::move(members));
  };
  scan_neighbours(reader, {visit, visitor.passed_over});
}

/// Joins them in a tar that is read once, by holding the latest samples back.
class HeldSamples {
 public:
  explicit HeldSamples(const TarVisitor& visitor) : visitor_(visitor) {}

  void add(TarSample members) {
    const std::uint64_t key = key_of(members);
    const bool is_stray = are_side_files(members);
    const auto held = places_.find(key);
    const bool joins = held != places_.end() && (is_stray || are_side_files(*held->second));
    if (!joins && (is_stray ? pictures_gone_ : strays_gone_).contains(key)) {
      release_all();
      return visitor_.parted(std::move(members));
    }
    bytes_ += bytes_of(members);
    if (joins) {
      join(*held->second, std::move(members));
    } else {
      places_[key] = &samples_.emplace_back(std::move(members));
    }
    while (samples_.size() > most_held_samples || bytes_ > most_held_bytes) release();
  }

  void release_all() {
    while (!samples_.empty()) release();
  }

 private:
  static std::uint64_t bytes_of(const TarSample& members) {
    std::uint64_t bytes = 0;
    for (const TarMember& member : members) bytes += member.size;
    return bytes;
  }

  void release() {
    const std::uint64_t key = key_of(samples_.front());
    if (places_.at(key) == &samples_.front()) places_.erase(key);
    TarSample sample = std::move(samples_.front());
    samples_.pop_front();
    bytes_ -= bytes_of(sample);
    (are_side_files(sample) ? strays_gone_ : pictures_gone_).insert(key);
    visitor_.sample(std::move(sample));
  }

  const TarVisitor& visitor_;
  std::deque<TarSample> samples_;
  std::map<std::uint64_t, TarSample*> places_;  ///< The latest sample of each key.
  std::uint64_t bytes_ = 0;
  HashSet pictures_gone_;
  HashSet strays_gone_;
};

void scan_once(MemberReader& reader, const TarVisitor& visitor) {
  HeldSamples held(visitor);
  try {
    scan_neighbours(reader, {[&](TarSample members) { held.add(std::move(members)); }, visitor.passed_over});
  } catch (const InputError&) {
    held.release_all();
    throw;
  }
  held.release_all();
}

}  // namespace

void scan_tar(const std::string& path, const TarVisitor& visitor) {
  MemberReader reader(path, visitor.passed_over, visitor.keeps_members);
  reader.brings_contents() ? scan_once(reader, visitor) : scan_twice(path, reader, visitor);
}

void scan_tar(const std::string& name, const ByteSource& bytes, const TarVisitor& visitor) {
  MemberReader reader(name, bytes, visitor.passed_over);
  scan_once(reader, visitor);
}

}  // namespace facemill::pipeline
