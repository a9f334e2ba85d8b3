`include "ubichip_isa.vh"

// The code memory, the place in it and the call stack.
//
// The next place is worked out while an instruction runs, and is the memory's address in that same
// cycle. So the next instruction is there a cycle later, whether or not this one jumps.
module ubichip_sequencer #(
    parameter CODE_WORDS = 512,
    parameter CALL_DEPTH = 8
) (
    input  wire        clock,
    input  wire        reset,
    input  wire        start,
    input  wire        resume,
    input  wire [31:0] code_length,
    input  wire        host_write,
    input  wire [31:0] host_entry,
    input  wire [63:0] host_data,

    output reg         running = 0,
    output wire [31:0] position,
    output wire [63:0] instruction,

    // The instruction is in its last cycle.
    input  wire        retires,
    input  wire        faults,
    input  wire [31:0] s,
    input  wire        any_active,
    output wire        overflows,
    output wire        underflows
);
    // The place after the last instruction needs a number too.
    localparam BITS = $clog2(CODE_WORDS + 1);
    localparam [31:0] DEEPEST = CALL_DEPTH;

    wire [7:0]      op = instruction[`FIELD_OP +: 8];
    wire [BITS-1:0] target = instruction[`FIELD_CONSTANT +: BITS];

    reg jumps;
    always @* case (op)
        `OP_JUMP, `OP_CALL: jumps = 1;
        `OP_JANY:           jumps = any_active;
        `OP_JNONE:          jumps = !any_active;
        `OP_JZ:             jumps = s == 0;
        `OP_JNZ:            jumps = s != 0;
        `OP_JPOS:           jumps = s != 0 && !s[31];
        `OP_LOOP:           jumps = s != 1;
        default:            jumps = 0;
    endcase

    reg  [BITS-1:0] here = 0;
    wire [BITS-1:0] following = here + 1'b1;
    wire [BITS-1:0] caller;
    reg  [6:0]      calls = 0;
    reg             resumed = 0;

    wire pushes = op == `OP_CALL && !overflows;
    wire pops = op == `OP_RET && !underflows;
    wire halts = op == `OP_HALT || op == `OP_HALTF && resumed;
    assign overflows = op == `OP_CALL && calls == DEEPEST[6:0];
    assign underflows = op == `OP_RET && calls == 0;

    ubichip_file #(.WIDTH(BITS), .DEPTH(CALL_DEPTH)) callers (
        .clock(clock), .read_index(calls[5:0] - 6'd1), .read_data(caller),
        .write(retires && pushes), .write_index(calls[5:0]), .write_data(following)
    );

    // A fault is known too late in the cycle to hold the place, so the launch resumes after it.
    wire [BITS-1:0] successor = pops ? caller : jumps ? target : following;
    wire [BITS-1:0] next = start ? 0 : retires ? successor : here;

    always @(posedge clock) begin
        here <= next;

        if (reset) running <= 0;
        else if (start || resume) running <= code_length[BITS-1:0] != (start ? 0 : here);
        else if (retires) running <= !faults && !halts && successor != code_length[BITS-1:0];

        if (start || resume) resumed <= resume;

        if (start) calls <= 0;
        else if (retires && pushes) calls <= calls + 7'd1;
        else if (retires && pops) calls <= calls - 7'd1;
    end

    assign position = {{32 - BITS{1'b0}}, here};

    ubichip_ram #(.WIDTH(64), .DEPTH(CODE_WORDS)) code (
        .clock(clock), .read_address({{32 - BITS{1'b0}}, next}), .read_data(instruction),
        .write(host_write), .write_address(host_entry), .write_data(host_data)
    );

    wire unused = &code_length[31:BITS];
endmodule
