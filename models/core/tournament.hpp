// SPDX-License-Identifier: BSD-3-Clause
// The two-bit counters that predict a branch's direction. Every step that they can take is worked
// out in advance, so that taking one needs no jump.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace trapsim::tournament {

// Not plain bytes, which the compiler would have to assume alias everything.
enum class Local : uint8_t {};  // the branch's own counter, below the one that prefers the global
enum class Global : uint8_t {};

constexpr Local new_local{0b01'01};
constexpr Global new_global{0b01};

struct alignas(4) Step {
    Local local;
    Global global;
    bool is_right;
};

constexpr bool is_high(int counter) { return counter > 1; }
constexpr int trained(int counter, bool up) { return std::clamp(counter + (up ? 1 : -1), 0, 3); }

constexpr Step step(int chooser, int own, int global, bool taken) {
    const bool prediction = is_high(is_high(chooser) ? global : own);
    if (is_high(global) != is_high(own)) chooser = trained(chooser, is_high(global) == taken);
    return {static_cast<Local>(chooser * 4 + trained(own, taken)),
            static_cast<Global>(trained(global, taken)), prediction == taken};
}

inline constexpr auto steps = [] {
    std::array<Step, 128> all{};
    for (int index = 0; index < 128; ++index)
        all[index] = step(index / 32, index / 8 % 4, index / 2 % 4, index % 2 != 0);
    return all;
}();

// Predicts, and learns. Returns whether the prediction was right.
inline bool resolve(Local& local, Global& global, bool taken) {
    const Step next =
        steps[static_cast<size_t>(local) * 8 + static_cast<size_t>(global) * 2 + size_t{taken}];
    local = next.local;
    global = next.global;
    return next.is_right;
}

}  // namespace trapsim::tournament
