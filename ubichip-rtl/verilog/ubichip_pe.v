`include "ubichip_controls.vh"

// One processing element: its registers, its flags and the level at which it is frozen.
//
// All PEs are one module, with their number on a port, so synthesis maps it once.
(* keep_hierarchy *)
module ubichip_pe #(
    parameter REGISTERS = 8,
    parameter SHADOW_REGISTERS = 8,
    parameter LOCAL_WORDS = 0,
    parameter MULTIPLIER = 0,
    parameter BARREL_SHIFTER = 0,
    parameter SATURATING_ADD = 0,
    parameter LEVEL_BITS = 4
) (
    input  wire                  clock,
    input  wire [11:0]           number,
    input  wire                  in_use,
    output wire                  active,
    output wire                  meets_condition,
    output wire [15:0]           word,

    // From the decoder.
    input  wire [1:0]            word_from,
    input  wire [15:0]           broadcast,
    input  wire [5:0]            read_index,
    input  wire [5:0]            write_index,
    input  wire [5:0]            shadow_index,
    input  wire [3:0]            result_from,
    input  wire                  negative,
    input  wire                  chained,
    input  wire                  is_signed,
    input  wire [3:0]            condition,
    input  wire                  writes_register,
    input  wire                  writes_shadow,
    input  wire                  writes_carry,
    input  wire                  writes_zero,

    // From the freeze stack.
    input  wire [LEVEL_BITS-1:0] level,
    input  wire                  freezes,
    input  wire                  wakes,
    input  wire                  wakes_all,
    input  wire                  gets_active,
    input  wire                  sets_active,

    // From the SRAM's port, in this PE's turn.
    input  wire                  takes_loaded,
    input  wire [15:0]           loaded,

    // The spike bus has the mark ready a cycle after the instruction.
    input  wire                  reads_mark,
    input  wire                  mark,

    input  wire                  reads_local,
    input  wire                  writes_local,
    input  wire                  local_is_indexed,
    input  wire [17:0]           local_base,
    output wire                  outside_local
);
    wire [15:0] accumulator, from_register, from_shadow, from_local, result;
    wire        carry_out;

    assign word = word_from == `WORD_REGISTER ? from_register
                : word_from == `WORD_SHADOW   ? from_shadow : broadcast;

    reg                  frozen = 0;
    reg [LEVEL_BITS-1:0] frozen_at = 0;
    assign active = in_use && !frozen;

    always @(posedge clock)
        if (wakes_all || sets_active && word != 0) frozen <= 0;
        else if (sets_active ? active : freezes && meets_condition) {frozen, frozen_at} <= {1'b1, level};
        else if (wakes && frozen_at == level) frozen <= 0;

    reg  held_carry = 0, held_zero = 0, awaits_mark = 0;
    wire carry = awaits_mark ? mark : held_carry;
    wire zero = awaits_mark ? !mark : held_zero;
    assign meets_condition = active && condition[{carry, zero}];

    always @(posedge clock) begin
        held_carry <= active && writes_carry ? carry_out : carry;
        held_zero <= active && writes_zero ? result == 0 && (zero || !chained) : zero;
        awaits_mark <= active && reads_mark;
    end

    ubichip_alu #(
        .MULTIPLIER(MULTIPLIER), .BARREL_SHIFTER(BARREL_SHIFTER), .SATURATING_ADD(SATURATING_ADD)
    ) alu (
        .result_from(result_from), .negative(negative), .chained(chained), .is_signed(is_signed),
        .accumulator(accumulator), .word(word), .carry(carry), .meets_condition(meets_condition),
        .number(number), .loaded(loaded), .result(result), .carry_out(carry_out)
    );

    wire takes_local = active && reads_local && !outside_local;

    ubichip_registers #(.REGISTERS(REGISTERS), .LATE(LOCAL_WORDS > 0)) registers (
        .clock(clock), .read_index(read_index), .read_data(from_register), .accumulator(accumulator),
        .write(active && writes_register || in_use && gets_active || takes_loaded || takes_local),
        .write_index(write_index), .write_data(result),
        .write_is_late(reads_local), .late_data(from_local)
    );

    generate
        if (SHADOW_REGISTERS > 0) begin : shadows
            ubichip_file #(.DEPTH(SHADOW_REGISTERS)) file (
                .clock(clock), .read_index(shadow_index), .read_data(from_shadow),
                .write(active && writes_shadow), .write_index(shadow_index), .write_data(from_register)
            );
        end else begin : no_shadows
            assign from_shadow = 0;
            wire unused = &{shadow_index, writes_shadow};
        end

        if (LOCAL_WORDS > 0) begin : local_memory
            wire [17:0] place = local_base + {2'd0, local_is_indexed ? accumulator : 16'd0};
            wire [31:0] address = {14'd0, place};
            assign outside_local = address >= LOCAL_WORDS;

            ubichip_ram #(.DEPTH(LOCAL_WORDS)) ram (
                .clock(clock), .read_address(address), .read_data(from_local),
                .write(active && writes_local && !outside_local),
                .write_address(address), .write_data(word)
            );
        end else begin : no_local_memory
            assign {from_local, outside_local} = 0;
            wire unused = &{writes_local, local_is_indexed, local_base};
        end
    endgenerate
endmodule
