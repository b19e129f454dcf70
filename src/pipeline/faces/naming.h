// Who a record's faces are, and who may stay visible.
#pragma once

#include "pipeline/records/record.h"
#include "vision/people/gallery.h"

namespace facemill::pipeline {

/// Fails the record if it has embeddings that cannot be compared with those of this embedder and length.
void check_embedder(Record& record, const std::string& embedder, std::size_t length);

// These two require every face's embedding.

/// Names each face that is near one of the gallery's. A name that somebody gave stays.
void name_faces(Record& record, const people::Gallery& gallery);
/// Sets `spare` for each face that was named after one of these people.
void spare_faces(Record& record, const people::Gallery& gallery, const std::vector<std::string>& names);
/// Sets `spare` without reference photos. Only a name that somebody gave counts then.
void spare_given_names(Record& record, const std::vector<std::string>& names);

}  // namespace facemill::pipeline
