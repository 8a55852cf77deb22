// SPDX-License-Identifier: BSD-3-Clause
// Reads instructions in hexadecimal, and prints for each its kinds, the registers that it reads and
// those that it writes. The decoder tests hold them against the disassembler's. A64 is given as
// words; with the argument x86_64, as bytes.
#include <iostream>

#include "models/isa/aarch64/decoder.hpp"
#include "models/isa/x86_64/decoder.hpp"

namespace {

using trapsim::Kind;

std::string listed(std::span<const trapsim::Register> registers) {
    std::string text;
    for (const int index : registers) {
        if (index < trapsim::no_source) text += ' ' + std::to_string(index);
    }
    return text;
}

void print(const trapsim::Block& block) {
    std::string kinds;
    std::string read;
    std::string written;
    for (const trapsim::Instruction& slot : block.instructions) {
        if (slot.kind == Kind::load || slot.kind == Kind::load_compute) kinds += "load";
        if (slot.kind == Kind::store || slot.kind == Kind::atomic) kinds += "store";
        if (slot.kind == Kind::branch) kinds += "branch";
        read += listed(slot.sources);
        written += listed(slot.results);
        (slot.kind == Kind::load ? written : read) += listed(slot.data_registers());
    }
    std::cout << kinds << ';' << read << ';' << written << '\n';
}

}  // namespace

int main(int count, char** /*arguments*/) {
    for (std::string digits; std::cin >> digits;) {
        trapsim::Block block;
        if (count == 1) {
            block.append(trapsim::aarch64::decode(std::stoul(digits, nullptr, 16)));
        } else {
            std::vector<uint8_t> bytes;
            for (size_t at = 0; at < digits.size(); at += 2)
                bytes.push_back(std::stoul(digits.substr(at, 2), nullptr, 16));
            trapsim::x86_64::decode(bytes, block);
        }
        print(block);
    }
}
