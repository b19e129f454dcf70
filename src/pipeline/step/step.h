// A step: a run is given its plan, from which each worker starts a Step of its own.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <typeindex>
#include <vector>

#include "codec/image/format.h"
#include "engine/runtime/backend.h"
#include "pipeline/step/face_needs.h"
#include "pipeline/step/item.h"

namespace facemill::pipeline {

/// What the steps of one worker thread share. It outlives them.
class Workbench {
 public:
  using NoteInput = std::function<void(const std::string& path)>;

  Workbench(Backend& backend, Index max_pixels, NoteInput note_input)
      : backend_(&backend), max_pixels_(max_pixels), note_input_(std::move(note_input)) {}

  Backend& backend() const { return *backend_; }
  /// --max-pixels, which also bounds what steps may make.
  Index max_pixels() const { return max_pixels_; }

  /// Reads a further picture, and puts it upright on the back end. Like any input, its file is then safe from
  /// being overwritten. Throws InputError.
  Picture load_picture(const std::string& path);
  /// The same, but leaves it on the host and gives its profile if that is wanted.
  Image load_image(const std::string& path, Bytes* profile = nullptr);
  /// Gives a picture the colour table of the file that it came from.
  void attach_profile(Picture& picture, ByteView profile);

  /// Gives pixels to the sources of these items of the present batch, which had none. It may fail their
  /// records.
  std::function<void(std::span<Item* const>)> load_sources;

  /// This worker's one T, made from `arguments` on first use.
  template <class T, class... Parameters>
  T& shared(Parameters&&... arguments) {
    std::shared_ptr<void>& slot = shared_[typeid(T)];
    if (!slot) slot = std::make_shared<T>(std::forward<Parameters>(arguments)...);
    return *static_cast<T*>(slot.get());
  }
  /// The same for a T that has been made already.
  template <class T>
  T& made() const {
    return *static_cast<T*>(shared_.at(typeid(T)).get());
  }

 private:
  Backend* backend_;
  Index max_pixels_;
  NoteInput note_input_;
  std::map<std::type_index, std::shared_ptr<void>> shared_;
};

/// A batch. None of the items has failed, and none is without a view.
using Items = std::span<Item* const>;

class Step {
 public:
  Step() = default;
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  virtual ~Step() = default;

  /// To fail one item, call `record.fail` or `record.reject`. After an InputError or OutOfDeviceMemory the
  /// whole chain runs again on each half of the batch, down to the item at fault, so keep nothing between
  /// calls but models.
  virtual void run(Items items) = 0;
};

/// A step with its options read.
struct StepPlan {
  enum class Makes : std::uint8_t {
    nothing,    ///< Passes its views on.
    per_view,   ///< A picture for each that it was given.
    per_face,   ///< A picture for each face, with `View::face` set.
    per_photo,  ///< One picture, whatever it was given.
    cells,      ///< Pictures of one size and format, which are pasted into sheets in record order.
  };

  Makes makes = Makes::nothing;
  Content content = Content::photo;  ///< Of what it makes. With `per_view`, `photo` means as it was given.
  /// Where a photo has no face, the chain sets the status and obeys --no-face. For `copy` it passes on the
  /// step's views if it left any, and else those that the step was given.
  std::optional<FaceNeeds> faces;
  /// Nothing of the input may reach an output unread: no copied bytes, and no side files from a tar.
  bool sanitises = false;
  /// For `per_photo`: whether it may leave parts of a face as they were, or take its crops from elsewhere.
  bool may_uncover = false;
  Size sheet{8, 8};                     ///< For `cells`: columns, and rows on a page.
  std::optional<image::Format> format;  ///< The only one in which its pictures may be written.
  /// The fingerprints of the step's own models, which the face stage does not run. --resume refuses a change.
  std::vector<std::string> models;
  double cpu_seconds = 0;  ///< What those take of a core for one picture, roughly.
  /// It is called on each worker's thread, perhaps on several at once, and only if there is work. It is empty
  /// where the face stage does all of the step's work.
  std::function<std::unique_ptr<Step>(Workbench&)> start;

  bool requires_faces() const { return faces && !faces->is_optional; }
};

/// For `StepPlan::start`, where the step is made from the workbench and its settings.
template <class ThisStep, class Settings>
auto starter(Settings settings) {
  return [settings = std::move(settings)](Workbench& workbench) -> std::unique_ptr<Step> {
    return std::make_unique<ThisStep>(workbench, settings);
  };
}

}  // namespace facemill::pipeline
