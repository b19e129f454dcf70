#include "pipeline/faces/face_tools.h"
#include "steps/registry.h"
#include "vision/people/embedder.h"

namespace facemill::steps {
namespace {

using Embeddings = pipeline::FaceNeeds::Embeddings;

struct EmbedSettings {
  bool makes_tensors = false;
};

/// Puts the face stage's embeddings into the records, or makes tensors of them.
class Embed : public pipeline::Step {
 public:
  Embed(pipeline::Workbench& workbench, const EmbedSettings& settings)
      : backend_(workbench.backend()), settings_(settings), tools_(workbench.made<pipeline::FaceTools>()) {}

  void run(pipeline::Items items) override {
    const std::string& embedder = tools_.embedder().manifest().name;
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
  pipeline::View tensor_of(const FaceRecord& face) const {
    const auto length = static_cast<int>(face.embedding.size());
    const Picture row = backend_.allocate({length, 1}, {1, DataType::f32});
    backend_.upload(Span<float>(row.owner, face.embedding.size()), face.embedding);
    return {.picture = row, .face = face.id, .content = pipeline::Content::tensor, .shape = {length}};
  }

  Backend& backend_;
  EmbedSettings settings_;
  pipeline::FaceTools& tools_;
};

pipeline::StepPlan plan_embeddings(const pipeline::FacePlan& faces, Embeddings wanted, bool makes_tensors) {
  using Makes = pipeline::StepPlan::Makes;
  return {.makes = makes_tensors ? Makes::per_face : Makes::nothing,
          .content = pipeline::Content::tensor,
          .faces = pipeline::FaceNeeds{.embeddings = wanted},
          .models = {models::fingerprint(faces.options.people.embedder, models::Role::embedder)},
          .start = pipeline::starter<Embed>(EmbedSettings{makes_tensors})};
}

pipeline::StepPlan plan_embed(const Arguments& arguments, const pipeline::FacePlan& faces) {
  return plan_embeddings(faces, Embeddings::fresh, arguments.given(*arguments.find("-o")));
}

}  // namespace

pipeline::StepPlan plan_missing_embeddings(const pipeline::FacePlan& faces) {
  return plan_embeddings(faces, Embeddings::missing, false);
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
          .plan = plan_embed};
}

}  // namespace facemill::steps
