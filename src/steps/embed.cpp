#include <utility>

#include "pipeline/faces/face_tools.h"
#include "pipeline/step/views.h"
#include "steps/registry.h"
#include "vision/people/embedder.h"

namespace facemill::steps {
namespace {

struct Settings {
  face::Options faces;
  bool makes_tensors = false;
  bool keeps_given = false;
};

class Embed : public pipeline::Step {
 public:
  Embed(pipeline::Workbench& workbench, const Settings& settings)
      : backend_(workbench.backend()),
        settings_(settings),
        tools_(FaceTools::of(workbench, settings.faces)) {}

  void run(pipeline::Items items) override {
    const std::string& embedder = tools_.embedder().manifest().name;
    for (pipeline::Item* item : items) {
      if (!settings_.keeps_given || item->record.embedder != embedder) forget_embeddings(item->record);
    }
    tools_.ensure(items, Needs::box);
    tools_.embed(items);
    for (pipeline::Item* item : items) {
      if (item->record.failed()) continue;
      item->record.embedder = embedder;
      if (settings_.makes_tensors) item->views.clear();
      for (FaceRecord& face : item->record.faces.value()) {
        face.lists_embedding = !settings_.makes_tensors;
        if (settings_.makes_tensors) item->views.push_back(tensor_of(face));
      }
    }
  }

 private:
  static void forget_embeddings(Record& record) {
    if (!record.faces) return;
    for (FaceRecord& face : *record.faces) {
      if (std::exchange(face.lists_embedding, false)) face.embedding.clear();
      std::erase_if(face.outputs, [](const Output& output) { return output.step == "embed"; });
    }
  }

  pipeline::View tensor_of(const FaceRecord& face) const {
    const auto length = static_cast<int>(face.embedding.size());
    const Picture row = backend_.allocate({length, 1}, {1, DataType::f32});
    backend_.upload(row.pixels.data, face.embedding.data(), row.pixels.bytes());
    return {.picture = row, .face = face.id, .content = pipeline::Content::tensor, .shape = {length}};
  }

  Backend& backend_;
  Settings settings_;
  FaceTools& tools_;
};

pipeline::StepPlan plan_for(const Settings& settings) {
  using Makes = pipeline::StepPlan::Makes;
  return {.makes = settings.makes_tensors ? Makes::per_face : Makes::nothing,
          .content = pipeline::Content::tensor,
          .uses_faces = true,
          .models = face_models(settings.faces) +
                    models::fingerprint(settings.faces.people.embedder, models::Role::embedder),
          .start = starter<Embed>(settings)};
}

pipeline::StepPlan plan(const Arguments& arguments) {
  return plan_for(
      {.faces = read_face_options(arguments), .makes_tensors = arguments.given(*arguments.find("-o"))});
}

}  // namespace

pipeline::StepPlan plan_missing_embeddings(const face::Options& options) {
  return plan_for({.faces = options, .keeps_given = true});
}

StepType embed_step() {
  return {.usage = {.name = "embed",
                    .summary = "Give each face a vector that tells who it is",
                    .description =
                        "Faces of one person have vectors with a small distance, 1 - cosine. They go into "
                        "the records, or with -o FILE.npy into its rows. They are biometric data.",
                    .examples = {{"Vectors in the records", "facemill embed samples/"},
                                 {"One array, and records that give each face's row",
                                  "facemill embed samples/ -o faces.npy"}}},
          .plan = plan};
}

}  // namespace facemill::steps
