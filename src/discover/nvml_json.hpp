#pragma once

#include "discover/nvml.hpp"
#include "formats/json_reader.hpp"
#include "formats/json_writer.hpp"

// NVML's answers as a snapshot stores them.

namespace locus {

void write_nvml_answers(JsonWriter& json, const NvmlAnswers& answers);

/// Throws BadInput.
NvmlAnswers read_nvml_answers(const JsonValue& value);

}  // namespace locus
