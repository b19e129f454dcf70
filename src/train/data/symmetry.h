// What becomes of each class or point in a mirror image: a left eye is then a right eye.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "train/data/data_set.h"

namespace facemill::train {

/// For each class or point, the one that it turns into.
using Partners = std::vector<int>;

/// Pairs names such as l_eye and r_eye, or "left ear" and "right ear". Nothing if a side has no partner.
std::optional<Partners> class_partners(const std::vector<std::string>& classes);

/// For the schemes of 5 and of 68 points, provided that the samples' mean shape bears them out.
std::optional<Partners> point_partners(std::span<const Sample> samples);

/// Nothing if pictures must not be mirrored. Throws UsageError for swaps that do not fit the data.
std::optional<Partners> choose_partners(const LabelledSet& labelled, const DataSet& data,
                                        const Settings& settings, const Observer& observer);

}  // namespace facemill::train
