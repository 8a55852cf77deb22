// SPDX-License-Identifier: BSD-3-Clause
// A run's outcome, as trapsim/backends/outcome.py reads it.
#pragma once

#include <nlohmann/json.hpp>

#include "models/run/recorder.hpp"

namespace trapsim {

using Json = nlohmann::ordered_json;

inline std::string_view name_of(Metric metric) { return metric_names[static_cast<size_t>(metric)]; }
inline const char* name_of(Context context) { return context_names[static_cast<size_t>(context)]; }

Json report(const Recorder& recorder);

// Names come from the guest, and need not be UTF-8.
inline std::string text_of(const Json& result) {
    return result.dump(-1, ' ', true, Json::error_handler_t::replace);
}

}  // namespace trapsim
