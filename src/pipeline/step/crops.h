// What the steps that cut a picture for each face share. They differ only in where the crop lies.
#pragma once

#include "pipeline/step/step.h"
#include "vision/picture/crop.h"

namespace facemill::pipeline {

/// Whether a real face of this photo could have given the matrix. False for NaN too.
bool is_sane_crop(const Affine& matrix, Size crop, Size photo);

/// Sets `face.align`. Fails the record instead if there is no matrix, or no sane one.
void place_crop(Item& item, FaceRecord& face, const std::optional<Affine>& matrix, Size size,
                const picture::Padding& padding);

/// Replaces each view by the crops of its faces, which must all have `align`. Without a `padding`, each
/// gets the one that `align` names.
void cut_crops(Workbench& workbench, Items items, ops::Filter filter,
               const std::optional<picture::Padding>& padding);

}  // namespace facemill::pipeline
