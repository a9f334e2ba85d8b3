`include "ubichip_isa.vh"

// Says whether the instruction is a fault, and keeps what the host will ask about it.
module ubichip_faults #(
    parameter PES = 4
) (
    input  wire           clock,
    input  wire           launches,
    input  wire           retires,
    input  wire [31:0]    position,
    input  wire [31:0]    constant,

    input  wire [PES-1:0] pes_raise,
    input  wire [PES-1:0] pes_outside_sram,
    input  wire [PES-1:0] pes_outside_local,
    input  wire [PES-1:0] pes_outside_marks,
    input  wire           outside_sram,
    input  wire           outside_marks,
    input  wire           freeze_overflows,
    input  wire           freeze_underflows,
    input  wire           call_overflows,
    input  wire           call_underflows,

    output wire           faults,
    output reg  [3:0]     kind = `FAULT_NONE,
    output reg  [31:0]    place = 0,
    output reg  [31:0]    code = 0,
    // All ones if the fault is the sequencer's, or there is none.
    output wire [15:0]    pe
);
    wire [3:0] found = pes_raise != 0                          ? `FAULT_RAISED
                     : pes_outside_sram != 0 || outside_sram   ? `FAULT_OUTSIDE_SRAM
                     : pes_outside_local != 0                  ? `FAULT_OUTSIDE_LOCAL_MEMORY
                     : pes_outside_marks != 0 || outside_marks ? `FAULT_OUTSIDE_MARKS
                     : freeze_overflows                        ? `FAULT_FREEZE_OVERFLOW
                     : freeze_underflows                       ? `FAULT_FREEZE_UNDERFLOW
                     : call_overflows                          ? `FAULT_CALL_OVERFLOW
                     : call_underflows                         ? `FAULT_CALL_UNDERFLOW : `FAULT_NONE;
    assign faults = found != `FAULT_NONE;

    reg [PES-1:0] culprits = 0;
    always @(posedge clock)
        if (launches) begin
            kind <= `FAULT_NONE;
            culprits <= 0;
        end else if (retires) begin
            {kind, place, code} <= {found, position, constant};
            culprits <= pes_raise | pes_outside_sram | pes_outside_local | pes_outside_marks;
        end

    wire [PES-1:0] unused_mask;
    wire [11:0]    lowest;
    ubichip_lowest #(.PES(PES)) culprit (.among(culprits), .lowest(unused_mask), .number(lowest));
    assign pe = culprits != 0 ? {4'd0, lowest} : 16'hffff;
endmodule
