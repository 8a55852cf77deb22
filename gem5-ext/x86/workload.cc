// SPDX-License-Identifier: BSD-3-Clause
#include "gem5-ext/x86/workload.hh"

#include <elf.h>

#include <numeric>

#include "arch/x86/regs/misc.hh"
#include "base/loader/image_file_data.hh"
#include "cpu/base.hh"
#include "gem5-ext/x86/processor.hh"
#include "gem5-ext/x86/registers.hh"

namespace gem5::trapsim_x86
{

namespace
{

constexpr Addr StartInfoAddress = 0x7000, ModuleAddress = 0x7100,
               MapAddress = 0x7200, CommandLineAddress = 0x8000,
               MultiprocessorAddress = 0x9fc00, HighMemory = 0x100000;
constexpr uint32_t StartInfoMagic = 0x336ec578, PvhEntryNote = 18,
                   UsableMemory = 1;

struct StartInfo
{
    uint32_t magic, version, flags, modules;
    uint64_t moduleList, commandLine, acpiRoot, map;
    uint64_t mapEntries;
};

struct Module
{
    uint64_t address, size, commandLine, reserved;
};

struct MapEntry
{
    uint64_t address, size, type;
};

using Bytes = std::vector<uint8_t>;

void
append(Bytes &bytes, std::initializer_list<uint8_t> more)
{
    bytes.insert(bytes.end(), more);
}

void
appendWord(Bytes &bytes, uint32_t word)
{
    append(bytes, {uint8_t(word), uint8_t(word >> 8), uint8_t(word >> 16),
                   uint8_t(word >> 24)});
}

void
balance(Bytes &bytes, size_t checksum)
{
    bytes[checksum] = -std::accumulate(bytes.begin(), bytes.end(), 0);
}

/** Intel's MultiProcessor Specification 1.4: one core, an ISA bus, and the I/O
 * APIC. */
Bytes
multiprocessorTables()
{
    constexpr uint8_t pointer_bytes = 16, lines = 16, io_apic = 1, cascade = 2;
    Bytes pointer{'_', 'M', 'P', '_'};
    appendWord(pointer, MultiprocessorAddress + pointer_bytes);
    append(pointer, {1, 4, 0, 0, 0, 0, 0, 0});
    balance(pointer, 10);

    Bytes table{'P', 'C', 'M', 'P', 0, 0, 4, 0};
    const std::string maker = "trapsim gem5        ";
    table.insert(table.end(), maker.begin(), maker.end());
    append(table, {0, 0, 0, 0, 0, 0, 3 + lines - 1, 0});
    appendWord(table, LocalApic::Base);
    appendWord(table, 0);
    append(table, {0, 0, 0x14, 3});
    table.resize(table.size() + 16);
    append(table, {1, 0, 'I', 'S', 'A', ' ', ' ', ' '});
    append(table, {2, io_apic, 0x20, 1});
    appendWord(table, IoApic::Base);
    for (uint8_t line = 0; line < lines; line++) {
        if (line != cascade)
            append(table,
                   {3, 0, 0, 0, 0, line, io_apic, line == 0 ? cascade : line});
    }
    table[4] = table.size();
    balance(table, 7);
    pointer.insert(pointer.end(), table.begin(), table.end());
    return pointer;
}

template <typename Value>
Value
valueAt(const loader::ImageFileData &file, uint64_t offset)
{
    fatal_if(offset > file.len() || file.len() - offset < sizeof(Value),
             "%s is cut short.", file.filename());
    Value value;
    std::memcpy(&value, file.data() + offset, sizeof(value));
    return value;
}

std::optional<Addr>
entryIn(const loader::ImageFileData &file, const Elf64_Phdr &notes)
{
    for (uint64_t offset = notes.p_offset;
         offset < notes.p_offset + notes.p_filesz;) {
        const auto note = valueAt<Elf64_Nhdr>(file, offset);
        offset += sizeof(note) + roundUp(note.n_namesz, 4);
        if (note.n_type == PvhEntryNote)
            return valueAt<uint32_t>(file, offset);
        offset += roundUp(note.n_descsz, 4);
    }
    return std::nullopt;
}

} // anonymous namespace

Addr
Workload::loadKernel()
{
    const loader::ImageFileData file(params().kernel);
    const auto header = valueAt<Elf64_Ehdr>(file, 0);
    fatal_if(std::memcmp(header.e_ident, ELFMAG, SELFMAG) ||
                 header.e_ident[EI_CLASS] != ELFCLASS64,
             "%s is no 64-bit ELF file. Give a vmlinux, not a bzImage.",
             params().kernel);
    std::optional<Addr> entry;
    for (unsigned index = 0; index < header.e_phnum; index++) {
        const auto part = valueAt<Elf64_Phdr>(
            file, header.e_phoff + index * header.e_phentsize);
        fatal_if(part.p_offset + part.p_filesz > file.len(),
                 "%s is cut short.", params().kernel);
        if (part.p_type == PT_LOAD)
            system->physProxy.writeBlob(
                part.p_paddr, file.data() + part.p_offset, part.p_filesz);
        if (part.p_type == PT_NOTE && !entry)
            entry = entryIn(file, part);
    }
    fatal_if(!entry, "%s has no PVH entry. Build it with CONFIG_PVH.",
             params().kernel);
    return *entry;
}

void
Workload::describeMachine()
{
    PortProxy &memory = system->physProxy;
    std::vector<MapEntry> map{{0, MultiprocessorAddress, UsableMemory}};
    for (const AddrRange &range : system->getPhysMem().getConfAddrRanges()) {
        const Addr start = std::max(range.start(), HighMemory);
        map.push_back({start, range.end() - start, UsableMemory});
    }
    memory.writeBlob(MapAddress, map.data(), map.size() * sizeof(MapEntry));

    const bool has_initramfs = !params().initramfs.empty();
    if (has_initramfs) {
        const loader::ImageFileData file(params().initramfs);
        fatal_if(file.len() > map[1].size / 2,
                 "%s takes over half of the memory.", params().initramfs);
        const Addr start =
            roundDown(map[1].address + map[1].size - file.len(), PageBytes);
        memory.writeBlob(start, file.data(), file.len());
        memory.write(ModuleAddress, Module{start, file.len(), 0, 0});
    }
    memory.writeString(CommandLineAddress, params().command_line.c_str());
    memory.write(StartInfoAddress,
                 StartInfo{StartInfoMagic, 1, 0, has_initramfs, ModuleAddress,
                           CommandLineAddress, 0, MapAddress, map.size()});
    const Bytes tables = multiprocessorTables();
    memory.writeBlob(MultiprocessorAddress, tables.data(), tables.size());
}

void
Workload::reset(Addr entry)
{
    constexpr uint64_t reset_pat = 0x0007040600070406, reset_mxcsr = 0x1f80;
    // As a parameter the processor would make a cycle, through the system.
    auto *interrupts = dynamic_cast<Interrupts *>(
        system->threads[0]->getCpuPtr()->getInterruptController(0));
    fatal_if(!interrupts, "%s needs one of the TrapsimX86 CPUs.", name());
    Core &core = *interrupts->processor.core;
    State &state = core.state;
    for (const SegmentIndex index : {Es, Ss, Ds, Fs, Gs})
        state.segments[index] = Segment::flat(0x10, Segment::FlatData);
    state.segments[Cs] = Segment::flat(0x8, Segment::FlatCode);
    state.cr0 = Cr0Pe | Cr0Et;
    state.dr6 = ResetDr6;
    state.dr7 = ResetDr7;
    state.pat = reset_pat;
    state.globalInterrupts = true;
    core.tc->setMiscRegNoEffect(X86ISA::misc_reg::Mxcsr, reset_mxcsr);
    core.setFlags(0);
    core.setReg(Rbx, StartInfoAddress);
    core.publish();
    core.jump(entry);
    core.tc->activate();
}

void
Workload::initState()
{
    StubWorkload::initState();
    const Addr entry = loadKernel();
    describeMachine();
    reset(entry);
}

} // namespace gem5::trapsim_x86
