// A step: a run is given its plan, from which each worker starts a Step of its own.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <typeindex>
#include <vector>

#include "engine/runtime/backend.h"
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

  /// This worker's one T, made from `arguments` on first use: how steps share a detector.
  template <class T, class... Parameters>
  T& shared(Parameters&&... arguments) {
    std::shared_ptr<void>& slot = shared_[typeid(T)];
    if (!slot) slot = std::make_shared<T>(std::forward<Parameters>(arguments)...);
    return *static_cast<T*>(slot.get());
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
  /// The step leaves `record.faces` set. Where that is empty, the chain sets the status and obeys --no-face;
  /// for `copy` it passes on the step's views if it left any, and else those that the step was given.
  bool uses_faces = false;
  /// Nothing of the input may reach an output unread: no copied bytes, and no side files from a tar.
  bool sanitises = false;
  Size sheet{8, 8};  ///< For `cells`: columns, and rows on a page.
  /// What it will ask of a clip's faces, which is then done beforehand, for whole tracks.
  struct OfTracks {
    bool new_faces = false;  ///< Those that records give are to be replaced.
    bool landmarks = false;
    int new_landmarks = 0;            ///< So many, in place of any that records give.
    std::vector<std::string> spared;  ///< Names.
    bool is_all = false;              ///< After that, the step reads no pixel.
  } of_tracks;
  /// Names the models that the step would use, without loading any. --resume refuses a change.
  std::string models;
  /// Called on each worker's thread, perhaps on several at once, and only if there is work.
  std::function<std::unique_ptr<Step>(Workbench&)> start;
};

}  // namespace facemill::pipeline
