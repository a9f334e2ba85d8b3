// A PE's registers. The accumulator has a copy of its own, so one read port is enough.
//
// A word from the local memory comes a cycle after its instruction. Where there is such a memory
// every write is a cycle LATE, so that two never meet, and reads take what is still on its way.
module ubichip_registers #(
    parameter REGISTERS = 8,
    parameter LATE = 0
) (
    input  wire        clock,
    input  wire [5:0]  read_index,
    output wire [15:0] read_data,
    output wire [15:0] accumulator,

    input  wire        write,
    input  wire [5:0]  write_index,
    input  wire [15:0] write_data,
    // This write is of what `late_data` will be in the next cycle.
    input  wire        write_is_late,
    input  wire [15:0] late_data
);
    reg        held = 0;
    reg        held_is_late;
    reg [5:0]  held_index;
    reg [15:0] held_data;
    always @(posedge clock)
        {held, held_is_late, held_index, held_data} <= {write, write_is_late, write_index, write_data};

    wire        on_its_way = LATE && held;
    wire [15:0] arriving = held_is_late ? late_data : held_data;

    wire        commit = LATE ? held : write;
    wire [5:0]  commit_index = LATE ? held_index : write_index;
    wire [15:0] commit_data = LATE ? arriving : write_data;

    wire [15:0] stored;
    ubichip_file #(.DEPTH(REGISTERS)) file (
        .clock(clock), .read_index(read_index), .read_data(stored),
        .write(commit), .write_index(commit_index), .write_data(commit_data)
    );

    reg [15:0] r0 = 0;
    always @(posedge clock) if (commit && commit_index == 0) r0 <= commit_data;

    assign read_data = on_its_way && held_index == read_index ? arriving : stored;
    assign accumulator = on_its_way && held_index == 0 ? arriving : r0;
endmodule
