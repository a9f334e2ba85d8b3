// Clocks the Verilated chip as the commands on standard input say, and answers on standard output.
// It knows nothing of what the chip should do. device.rs is the other end.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <iterator>
#include <vector>

#include "Vubichip_probe.h"

namespace {

enum Command : uint32_t { WRITE, READ, STEP, RUN, RESET, PEEK_LOCAL, PEEK_MARKS };

Vubichip_probe* chip;

uint32_t receive() {
    uint32_t number;
    if (std::fread(&number, sizeof number, 1, stdin) != 1) std::exit(0);
    return number;
}

template <class T> void send(const T& value) { std::fwrite(&value, sizeof value, 1, stdout); }

void pulse(CData& signal) {
    signal = 1;
    chip->eval();
    signal = 0;
    chip->eval();
}

void drive(bool reset, bool write, uint32_t address, uint16_t word) {
    chip->reset = reset;
    chip->host_write = write;
    chip->host_address = address;
    chip->host_write_data = word;
    pulse(chip->drive);
}

// Runs one instruction, for at most `limit` cycles. Answers with the cycles that it took, or 0 if
// it has not ended; then its writes to the SRAM; then the state.
void step(uint32_t limit) {
    const uint32_t lanes = std::size(chip->wrote);
    std::vector<uint32_t> writes;
    uint32_t taken = 0;
    for (uint32_t cycle = 1; cycle <= limit && taken == 0; cycle++) {
        pulse(chip->clock);
        for (uint32_t bank = 0; bank < lanes; bank++) {
            if (!chip->wrote[bank]) continue;
            writes.push_back(chip->written_row[bank] * lanes + bank);
            writes.push_back(chip->written_word[bank]);
        }
        if (chip->retired) taken = cycle;
    }
    pulse(chip->sample);
    send(taken);
    send(uint32_t(writes.size() / 2));
    for (uint32_t number : writes) send(number);
    send(chip->state);
}

void obey(Command command, const std::vector<uint32_t>& arguments) {
    for (size_t at = 0; at < arguments.size(); at++) {
        const uint32_t argument = arguments[at];
        switch (command) {
        case WRITE:
            drive(false, true, argument, arguments[++at]);
            pulse(chip->clock);
            break;
        case READ:
            drive(false, false, argument, 0);
            pulse(chip->clock);
            send(chip->host_read_data);
            break;
        case STEP:
            step(argument);
            break;
        case RUN:
            for (uint32_t cycle = 0; cycle < argument && chip->running; cycle++) pulse(chip->clock);
            send(argument);
            break;
        case RESET:
            drive(true, false, 0, 0);
            for (uint32_t cycle = 0; cycle < argument; cycle++) pulse(chip->clock);
            break;
        case PEEK_LOCAL:
        case PEEK_MARKS:
            chip->peek_row = argument;
            pulse(chip->peek);
            send(command == PEEK_LOCAL ? chip->local_words : chip->marks);
            break;
        }
    }
}

}  // namespace

int main() {
    static char buffer[1 << 16];
    std::setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    Verilated::defaultContextp()->threads(1);
    chip = new Vubichip_probe;
    chip->eval();
    for (;;) {
        // A command is read whole before it is answered, so neither end waits on a full pipe.
        const Command command = Command(receive());
        std::vector<uint32_t> arguments(receive());
        for (uint32_t& argument : arguments) argument = receive();
        obey(command, arguments);
        drive(false, false, 0, 0);
        std::fflush(stdout);
    }
}
