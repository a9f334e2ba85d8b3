`include "ubichip_config.vh"

// Shows the inside of the chip to the lock-step driver. It drives nothing but the chip's own pins.
//
// `state` is in the order that state.rs gives.
module ubichip_probe #(
    parameter PES = `CHIP_PES,
    parameter LANES = `CHIP_LANES,
    parameter PE_WORDS = 3 + `CHIP_REGISTERS + `CHIP_SHADOW_REGISTERS,
    parameter FIRST_PE = 6 + 32
) (
    input  wire        clock,
    output wire        running,

    input  wire        drive,
    input  wire        reset,
    input  wire        host_write,
    input  wire [31:0] host_address,
    input  wire [15:0] host_write_data,
    output wire [15:0] host_read_data,

    // What the latest cycle did.
    output reg         retired,
    output reg         wrote [0:LANES-1],
    output reg  [31:0] written_row [0:LANES-1],
    output reg  [15:0] written_word [0:LANES-1],

    input  wire        sample,
    output reg  [15:0] state [0:FIRST_PE+PES*PE_WORDS-1],

    // One row of each memory that the host cannot read.
    input  wire        peek,
    input  wire [31:0] peek_row,
    output reg  [15:0] local_words [0:PES-1],
    output reg  [15:0] marks [0:PES-1]
);
    // All that depends on this module's inputs is worked out at every edge of any clock. Behind
    // these registers, the chip's logic is worked out once a cycle.
    reg        held_reset = 0, held_write = 0;
    reg [31:0] held_address = 0;
    reg [15:0] held_data = 0;
    always @(posedge drive)
        {held_reset, held_write, held_address, held_data} <= {reset, host_write, host_address, host_write_data};

    ubichip_system system (
        .clock(clock), .reset(held_reset), .running(running),
        .host_write(held_write), .host_address(held_address),
        .host_write_data(held_data), .host_read_data(host_read_data)
    );

    always @(posedge clock) retired = system.chip.retires;

    integer i;
    always @(posedge sample) begin
        {state[1], state[0]} = running ? system.chip.position : ~32'd0;
        state[2] = system.chip.fault_kind;
        state[3] = system.chip.fault_pe;
        state[4] = system.chip.count_in_use;
        state[5] = system.chip.array.stack.depth;
        for (i = 0; i < 16; i = i + 1) {state[7+2*i], state[6+2*i]} = system.chip.scalar.file.words[i];
    end

    genvar n;
    generate
        for (n = 0; n < LANES; n = n + 1) begin : banks
            always @(posedge clock) begin
                wrote[n] = system.banks[n].ram.write;
                written_row[n] = system.banks[n].ram.write_address;
                written_word[n] = system.banks[n].ram.write_data;
            end
        end

        for (n = 0; n < PES; n = n + 1) begin : pes
            `define PE system.chip.array.pes[n].pe
            localparam AT = FIRST_PE + n * PE_WORDS;
            integer r;

            always @(posedge sample) begin
                state[AT] = `PE.active ? 0 : `PE.in_use ? 16'd1 + `PE.frozen_at : 16'hffff;
                state[AT+1] = `PE.carry;
                state[AT+2] = `PE.zero;
                for (r = 0; r < `CHIP_REGISTERS; r = r + 1) state[AT+3+r] = `PE.registers.file.words[r];
                if (`PE.registers.on_its_way) state[AT+3+`PE.registers.held_index] = `PE.registers.arriving;
            end

            if (`CHIP_SHADOW_REGISTERS > 0) begin : shadows
                integer h;
                always @(posedge sample)
                    for (h = 0; h < `CHIP_SHADOW_REGISTERS; h = h + 1)
                        state[AT+3+`CHIP_REGISTERS+h] = `PE.shadows.file.words[h];
            end

            if (`CHIP_LOCAL_WORDS > 0) begin : local_memory
                always @(posedge peek) local_words[n] = `PE.local_memory.ram.words[peek_row];
            end
        end

        if (`CHIP_LISTENERS > 0) begin : spikes
            integer pe;
            always @(posedge peek)
                for (pe = 0; pe < PES; pe = pe + 1)
                    marks[pe] = system.chip.spikes.bus.store.ram.words[peek_row][pe];
        end
    endgenerate
endmodule
