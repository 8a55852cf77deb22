// SPDX-License-Identifier: BSD-3-Clause
#include "gem5-ext/x86/interpreter.hh"

#include "arch/generic/debugfaults.hh"
#include "arch/generic/decoder.hh"
#include "arch/x86/insts/static_inst.hh"
#include "arch/x86/regs/ccr.hh"
#include "arch/x86/regs/misc.hh"
#include "gem5-ext/x86/recording.hh"
#include "gem5-ext/x86/turn.hh"

namespace gem5::trapsim_x86
{

Interpreter::Interpreter(BaseSimpleCPU &cpu, SimpleThread &thread, Core &core,
                         RequestPort &devices)
    : SimpleExecContext(&cpu, &thread), core(core), devices(devices),
      integers(static_cast<RegVal *>(
          thread.getWritableReg(X86ISA::intRegClass[0]))),
      conditions(
          static_cast<RegVal *>(thread.getWritableReg(X86ISA::ccRegClass[0])))
{
}

RegVal
Interpreter::getRegOperand(const StaticInst *inst, int index)
{
    const RegId &reg = inst->srcRegIdx(index);
    if (reg.is(IntRegClass))
        return integers[reg.index() & ~X86ISA::IntFoldBit];
    if (reg.is(CCRegClass))
        return conditions[reg.index()];
    return reg.is(InvalidRegClass) ? 0 : thread->getReg(reg);
}

void
Interpreter::setRegOperand(const StaticInst *inst, int index, RegVal value)
{
    const RegId &reg = inst->destRegIdx(index);
    if (reg.is(IntRegClass))
        integers[reg.index() & ~X86ISA::IntFoldBit] = value;
    else if (reg.is(CCRegClass))
        conditions[reg.index()] = value;
    else if (!reg.is(InvalidRegClass))
        thread->setReg(reg, value);
}

RegVal
Interpreter::readMiscRegOperand(const StaticInst *inst, int index)
{
    return thread->getIsaPtr()->readMiscReg(inst->srcRegIdx(index).index());
}

void
Interpreter::accessDevice(Addr address, uint8_t *data, unsigned size,
                          bool is_store)
{
    hasUsedDevice = true;
    const auto req = std::make_shared<Request>(
        address, size, Request::UNCACHEABLE, cpu->dataRequestorId());
    Packet pkt(req, is_store ? MemCmd::WriteReq : MemCmd::ReadReq);
    pkt.dataStatic(data);
    if (Chipset::claims(address))
        core.chipset.access(pkt);
    else
        devices.sendAtomic(&pkt);
}

/** Both pages are translated before either is touched. */
Fault
Interpreter::move(Addr address, uint8_t *data, unsigned size, Access access,
                  bool is_store)
{
    address = core.linear(address);
    const Addr offset = address % PageBytes;
    const Translator::Page *page =
        core.translator.translate(address, access, core.isUser());
    if (!page)
        return refusalFault(core);
    if (offset + size > PageBytes) {
        const unsigned first = PageBytes - offset;
        const Fault fault = move(address + first, data + first, size - first,
                                 access, is_store);
        return fault != NoFault ? fault
                                : move(address, data, first, access, is_store);
    }
    if (!page->host)
        accessDevice(page->frame + offset, data, size, is_store);
    else if (is_store)
        std::memcpy(page->host + offset, data, size);
    else
        std::memcpy(data, page->host + offset, size);
    return NoFault;
}

Fault
Interpreter::readMem(Addr address, uint8_t *data, unsigned size,
                     Request::Flags flags, const std::vector<bool> &)
{
    if (flags.isSet(Request::PREFETCH | Request::PF_EXCLUSIVE))
        return NoFault;
    return move(address, data, size, accessOf(flags, BaseMMU::Read), false);
}

Fault
Interpreter::writeMem(uint8_t *data, unsigned size, Addr address,
                      Request::Flags flags, uint64_t *,
                      const std::vector<bool> &)
{
    if (!flags.isSet(Request::STORE_NO_DATA | Request::NO_ACCESS))
        return move(address, data, size, Access::Write, true);
    return core.translator.translate(core.linear(address),
                                     accessOf(flags, BaseMMU::Write),
                                     core.isUser())
               ? NoFault
               : refusalFault(core);
}

bool
Interpreter::decode(Decoded &decoded, Bytes bytes, size_t available)
{
    // Always at address 0, or gem5 would keep a table for each page of code.
    InstDecoder &decoder = *thread->decoder;
    X86ISA::PCState origin(0);
    StaticInstPtr inst;
    decoder.reset();
    for (Addr offset = 0; !inst && offset < Window;
         offset += decoder.moreBytesSize()) {
        std::memcpy(decoder.moreBytesPtr(),
                    reinterpret_cast<uint8_t *>(&bytes) + offset,
                    decoder.moreBytesSize());
        decoder.moreBytes(origin, offset);
        inst = decoder.decode(origin);
    }
    decoder.reset();
    fatal_if(!inst, "The guest executed an instruction of over 16 bytes.");
    if (origin.size() > available)
        return false;

    const auto [found, is_new] = operationsOf.try_emplace(inst.get());
    Operations &operations = found->second;
    if (is_new) {
        operations.isMicrocoded = inst->isMacroop();
        do {
            operations.list.push_back(
                inst->isMacroop()
                    ? inst->fetchMicroop(operations.list.size()).get()
                    : inst.get());
        } while (inst->isMacroop() &&
                 !operations.list.back()->isLastMicroop());

        const X86ISA::ExtMachInst &encoding =
            static_cast<X86ISA::X86StaticInst &>(*inst).machInst;
        const unsigned opcode = encoding.opcode.op | 1;
        operations.isCopy = opcode == 0xa5;
        if (encoding.opcode.type == X86ISA::OneByteOpcode &&
            (operations.isCopy || opcode == 0xab) && encoding.legacy.rep &&
            !encoding.legacy.seg && encoding.addrSize == 8)
            operations.stringBytes =
                encoding.opcode.op % 2 ? encoding.opSize : 1;
    }
    decoded = {bytes, &operations, mode, origin.size()};
    return true;
}

/** Null if translation refuses. */
const Interpreter::Decoded *
Interpreter::fetch(Addr address)
{
    Decoded &decoded = decodedAt[(address ^ address >> 17) % Slots];
    Bytes bytes = 0;
    for (size_t available = 0;;) {
        const Translator::Page *page = core.translator.translate(
            address + available, Access::Execute, core.isUser());
        if (!page)
            return nullptr;
        const Addr offset = (address + available) % PageBytes;
        const size_t more = std::min(Window - available, PageBytes - offset);
        if (page->host && more == Window)
            std::memcpy(&bytes, page->host + offset, Window);
        else
            core.ram.read(page->frame + offset,
                          reinterpret_cast<uint8_t *>(&bytes) + available,
                          more);
        available += more;
        const bool is_known =
            decoded.operations && decoded.mode == mode &&
            decoded.length <= available &&
            (bytes ^ decoded.bytes) << 8 * (Window - decoded.length) == 0;
        if (is_known || decode(decoded, bytes, available))
            return &decoded;
    }
}

/** As much as is plain. gem5's own loop does the rest, and finds any fault. */
void
Interpreter::runString(const Operations &operations)
{
    const unsigned size = operations.stringBytes;
    const Addr from = integers[Rsi], to = integers[Rdi];
    const uint64_t total = std::min<uint64_t>(integers[Rcx], 1 << 28) * size;
    if (conditions[X86ISA::cc_reg::Df.index()] ||
        (operations.isCopy && (to - from < total || from - to < size)))
        return;
    uint64_t done = 0;
    const auto place = [&](Addr address, Access access) -> uint8_t * {
        const Translator::Page *page =
            core.translator.translate(address, access, core.isUser());
        return page && page->host ? page->host + address % PageBytes : nullptr;
    };
    while (done < total) {
        uint64_t part =
            std::min(total - done, PageBytes - (to + done) % PageBytes);
        const uint8_t *source =
            operations.isCopy ? place(from + done, Access::Read) : nullptr;
        uint8_t *target = source || !operations.isCopy
                              ? place(to + done, Access::Write)
                              : nullptr;
        if (!target)
            break;
        if (source) {
            part = std::min(part, PageBytes - (from + done) % PageBytes);
            std::memmove(target, source, part);
        } else if (size == 1 || integers[Rax] == 0) {
            std::memset(target, integers[Rax], part);
        } else {
            for (uint64_t byte = 0; byte < part; byte++)
                target[byte] = integers[Rax] >> 8 * ((done + byte) % size);
        }
        done += part;
    }
    integers[Rcx] -= done / size;
    integers[Rdi] += done / size * size;
    integers[Rsi] += operations.isCopy ? done / size * size : 0;
}

Fault
Interpreter::execute(const Operations &operations)
{
    if (operations.stringBytes)
        runString(operations);
    for (;;) {
        const StaticInst *operation = operations.list[pc.upc()];
        if (Fault fault = operation->execute(this, nullptr)) {
            if (!dynamic_cast<GenericISA::M5DebugFault *>(fault.get()))
                return fault;
            fault->invoke(
                thread); // a warning, after which the microcode goes on
        }
        if (!operations.isMicrocoded || operation->isLastMicroop())
            return NoFault;
        pc.uAdvance();
    }
}

Fault
Interpreter::run(uint64_t most_instructions)
{
    const Tick start = curTick(), period = cpu->clockPeriod();
    EventQueue &events = *cpu->eventQueue();
    mode = thread->readMiscRegNoEffect(X86ISA::misc_reg::M5Reg) << 1 |
           core.state.lacksFloats();
    hasUsedDevice = false;
    Addr address = thread->pcState().instAddr();
    Fault fault;
    // gem5's own faults leave the thread at the way into its microcode.
    if (isRomMicroPC(thread->pcState().microPC()))
        fault = thread->decoder->fetchRomMicroop(0, nullptr)
                    ->execute(this, nullptr);

    for (retired = 0; !fault && retired < most_instructions && !hasUsedDevice;
         retired++) {
        events.setCurTick(start + retired * period);
        const Decoded *decoded = fetch(address);
        if (!decoded) {
            fault = refusalFault(core);
            break;
        }
        pc.set(address);
        pc.size(decoded->length);
        pc.npc(address + decoded->length);
        if ((fault = execute(*decoded->operations)))
            break;
        address = pc.npc();
    }
    thread->pcState(X86ISA::PCState(address));
    return fault;
}

} // namespace gem5::trapsim_x86
