// The host's part in writing Huffman codes.
#pragma once

#include "ops/jpeg/writing.h"

namespace facemill::jpeg {

ops::PerSymbol<ops::CodeWord> code_words(const HuffmanTables& tables);

/// The codes that annex K.2 of the standard fits to these counts. A table without any symbol stays empty.
HuffmanTables fitted_codes(const ops::PerSymbol<int>& counts);

}  // namespace facemill::jpeg
