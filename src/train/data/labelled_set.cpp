#include "train/data/labelled_set.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "codec/image/decode.h"
#include "core/cure.h"
#include "core/error.h"
#include "core/paths.h"
#include "core/system/file.h"
#include "core/system/file_system.h"
#include "engine/cpu/thread_pool.h"
#include "ops/training/augment.h"
#include "train/data/labels.h"
#include "vision/models/catalog.h"

namespace facemill::train {
namespace {

constexpr std::size_t max_problems_told = 50;
constexpr std::size_t max_numbers_told = 8;

[[noreturn]] void refuse_sample(const std::string& path, const std::string& cause) {
  throw InputError("damaged", path + ": " + cause);
}

enum class Contents : std::uint8_t { colours, class_numbers };

Image decode(const std::string& path, ByteView file, Contents contents) {
  try {
    const image::Info info = image::probe(file);
    if (contents == Contents::class_numbers) {
      if (auto indices = image::decode_indices(file, info)) return *indices;
    }
    return image::decode(file, info);
  } catch (const InputError& error) {
    refuse_sample(path, error.what());
  }
}

int number_at(const Pixels& mask, int x, int y) { return static_cast<int>(mask.load(x, y, 0)); }

std::vector<Index> count_classes(const std::string& path, const Pixels& mask, int classes,
                                 std::optional<int> ignored) {
  std::vector<Index> counts(classes);
  std::set<int> unknown;
  const bool coloured = mask.format.colour_channels() == 3;
  for (int y = 0; y < mask.size.height; ++y) {
    for (int x = 0; x < mask.size.width; ++x) {
      if (coloured && (mask.load(x, y, 1) != mask.load(x, y, 0) || mask.load(x, y, 2) != mask.load(x, y, 0)))
        refuse_sample(path, "holds colours; a mask is a grey or palette picture of class numbers");
      const int number = number_at(mask, x, y);
      if (number == ignored) continue;
      if (number < classes) {
        ++counts[number];
      } else if (unknown.size() < max_numbers_told) {
        unknown.insert(number);
      }
    }
  }
  if (unknown.empty()) return counts;
  const std::string cause =
      fmt::format("unknown class number {}: classes.txt has 0 to {}", fmt::join(unknown, ", "), classes - 1);
  refuse_sample(path, unknown.contains(255) ? with_cure(cause, Cure::ignore_255) : cause);
}

void check_points(const LabelledPicture& picture) {
  const auto inside = [&](Point p) {
    return p.x >= -1 && p.y >= -1 && p.x <= static_cast<float>(picture.size.width) &&
           p.y <= static_cast<float>(picture.size.height);
  };
  for (const LabelledFace& face : picture.faces) {
    if (std::none_of(face.points.begin(), face.points.end(), inside)) {
      refuse_sample(picture.path, fmt::format("a face's points all lie outside its {}x{} pixels",
                                              picture.size.width, picture.size.height));
    }
  }
}

/// Fills in what the picture's files say, and returns their hashes.
std::string examine(LabelledPicture& picture, int classes, const Settings& settings) {
  const Bytes file = read_file(picture.path);
  picture.size = decode(picture.path, file, Contents::colours).pixels.size;
  check_points(picture);
  if (picture.mask.empty()) return models::sha256(file);

  const Bytes mask_file = read_file(picture.mask);
  const Image mask = decode(picture.mask, mask_file, Contents::class_numbers);
  if (mask.pixels.size != picture.size) {
    refuse_sample(picture.mask, fmt::format("its size is {}x{}, but that of {} is {}x{}",
                                            mask.pixels.size.width, mask.pixels.size.height, picture.path,
                                            picture.size.width, picture.size.height));
  }
  picture.class_pixels = count_classes(picture.mask, mask.pixels, classes, settings.ignored_label);
  return models::sha256(file) + models::sha256(mask_file);
}

void examine_all(LabelledSet& labelled, const Settings& settings, Problems& problems) {
  std::vector<std::string> hashes(labelled.pictures.size());
  Problems faults(labelled.pictures.size());
  cpu::ThreadPool(settings.threads).for_each(std::ssize(labelled.pictures), [&](Index i) {
    try {
      hashes[i] = examine(labelled.pictures[i], static_cast<int>(labelled.classes.size()), settings);
    } catch (const InputError& error) {
      faults[i] = error.what();
    }
  });
  std::copy_if(faults.begin(), faults.end(), std::back_inserter(problems),
               [](const std::string& fault) { return !fault.empty(); });
  labelled.fingerprint =
      models::sha256(bytes_of(fmt::format("{}{}", labelled.fingerprint, fmt::join(hashes, ""))));
}

}  // namespace

std::vector<float> LabelledSet::class_shares() const {
  constexpr double least = 1e-4;
  std::vector<float> shares;
  for (std::size_t c = 0; c < classes.size(); ++c) {
    double sum = 0;
    for (const LabelledPicture& picture : pictures)
      sum += static_cast<double>(picture.class_pixels[c]) / static_cast<double>(picture.size.area());
    shares.push_back(static_cast<float>(std::max(sum / static_cast<double>(pictures.size()), least)));
  }
  return shares;
}

LabelledSet read_labelled_set(const Settings& settings, const Observer& observer) {
  const std::string& folder = settings.folder;
  const bool has_masks = exists(folder + "/masks");
  const bool is_file = status_of(folder).value_or(FileStatus{}).type == FileStatus::Type::regular;
  const std::string labels = is_file ? folder : join(folder, "labels.jsonl");
  if (!has_masks && !exists(labels)) {
    throw InputError("not_found", folder +
                                      ": expected a folder with images/, masks/ and classes.txt, or with "
                                      "labels.jsonl; or a file of records");
  }
  Problems problems;
  LabelledSet labelled = has_masks ? list_masked_pictures(folder, problems, observer)
                                   : list_pictures_with_points(labels, problems);
  examine_all(labelled, settings, problems);

  for (std::size_t i = 0; i < std::min(problems.size(), max_problems_told); ++i)
    observer.problem(problems[i]);
  if (!problems.empty()) {
    refuse_sample(folder, fmt::format("nothing was trained, because of {} problem{} in the data",
                                      problems.size(), problems.size() == 1 ? "" : "s"));
  }
  if (labelled.pictures.empty())
    refuse_sample(folder, has_masks ? "images/ has no pictures" : "no face has \"points\"");
  return labelled;
}

Image read_mask(const LabelledPicture& picture, Size size, const Settings& settings) {
  const Image whole = decode(picture.mask, read_file(picture.mask), Contents::class_numbers);
  const Size from = whole.pixels.size;
  const auto nearest = [](Index i, Index in, Index out) {
    return static_cast<int>((2 * i + 1) * in / (2 * out));
  };
  Image mask = Image::allocate(size, {.channels = 1});
  for (int y = 0; y < size.height; ++y) {
    const int row = nearest(y, from.height, size.height);
    for (int x = 0; x < size.width; ++x) {
      const int number = number_at(whole.pixels, nearest(x, from.width, size.width), row);
      const bool known = number != settings.ignored_label && number < std::ssize(picture.class_pixels);
      mask.pixels.row(y)[x] = known ? static_cast<std::uint8_t>(number) : ops::unlabelled;
    }
  }
  return mask;
}

}  // namespace facemill::train
