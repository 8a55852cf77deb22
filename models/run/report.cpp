// SPDX-License-Identifier: BSD-3-Clause
#include "models/run/report.hpp"

namespace trapsim {
namespace {

Json accounts_of(const Regions& regions, const Isa& isa) {
    Json rows = Json::array();
    for (const Regions::Region& region : regions.all()) {
        for (const Regions::Account& account : region.accounts) {
            Json metrics;
            for (size_t i = 0; i < metric_names.size(); ++i) {
                if (isa.can_count(static_cast<Metric>(i)))
                    metrics[std::string{metric_names[i]}] = account.counters.values[i];
            }
            rows.push_back({{"region", region.name},
                            {"context", name_of(account.owner.context)},
                            {"domain", account.owner.domain},
                            {"metrics", metrics},
                            {"counters", account.counters.of_guest}});
        }
    }
    return rows;
}

Json exits_of(const Regions& regions) {
    Json rows = Json::array();
    for (const Regions::Region& region : regions.all()) {
        for (const auto& [reason, cost] : region.exits)
            rows.push_back({region.name, name_of(reason), cost.count, cost.cycles});
    }
    return rows;
}

}  // namespace

Json report(const Recorder& recorder) {
    Json result = {{"error", ""},
                   {"accounts", accounts_of(recorder.regions(), recorder.isa())},
                   {"exits", exits_of(recorder.regions())},
                   {"alarms", recorder.alarms()},
                   {"region_instructions", recorder.window().instructions()}};
    if (const auto& ending = recorder.ending()) {
        result["status"] = ending->status;
        result["is_window_end"] = ending->is_window_end;
    }
    if (const Regions::Region* open = recorder.regions().innermost())
        result["open_region"] = open->name;
    return result;
}

}  // namespace trapsim
