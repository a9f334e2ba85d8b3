`include "ubichip_isa.vh"
`include "ubichip_controls.vh"

// The PEs, with the decoder and the freeze stack that drive them.
module ubichip_array #(
    parameter PES = 4,
    parameter LANES = 2,
    parameter REGISTERS = 8,
    parameter SHADOW_REGISTERS = 8,
    parameter LOCAL_WORDS = 0,
    parameter MULTIPLIER = 0,
    parameter BARREL_SHIFTER = 0,
    parameter SATURATING_ADD = 0,
    parameter FREEZE_DEPTH = 8
) (
    input  wire                clock,
    input  wire                start,
    input  wire                resume,
    input  wire [15:0]         host_pes,
    // Between instructions `words` shows this register, or with bit 6 this shadow register.
    input  wire [6:0]          host_register,

    input  wire                execute,
    input  wire [7:0]          op,
    input  wire [5:0]          leading,
    input  wire [2:0]          form,
    input  wire [5:0]          trailing,
    input  wire [31:0]         operand,
    input  wire [31:0]         address,

    input  wire [PES-1:0]      takes_loaded,
    input  wire [LANES*16-1:0] loaded,
    input  wire                reads_marks,
    input  wire [PES-1:0]      marks,

    output wire [31:0]         count_in_use,
    output wire [PES-1:0]      active,
    output wire [PES*16-1:0]   words,

    output wire [PES-1:0]      raise_fault,
    output wire [PES-1:0]      outside_local,
    output wire                freeze_overflows,
    output wire                freeze_underflows
);
    localparam LEVEL_BITS = $clog2(FREEZE_DEPTH + 1);

    wire [1:0] decoded_word_from;
    wire [5:0] decoded_read_index;
    wire [3:0] result_from, condition;
    wire       writes_register, writes_shadow, writes_carry, writes_zero;
    wire       negative, chained, is_signed, raises;

    ubichip_decoder decoder (
        .op(op), .leading(leading), .form(form), .trailing(trailing),
        .word_from(decoded_word_from), .read_index(decoded_read_index), .result_from(result_from),
        .writes_register(writes_register), .writes_shadow(writes_shadow),
        .writes_carry(writes_carry), .writes_zero(writes_zero),
        .negative(negative), .chained(chained), .is_signed(is_signed),
        .condition(condition), .raises(raises)
    );

    wire [1:0] word_from = execute ? decoded_word_from : host_register[6] ? `WORD_SHADOW : `WORD_REGISTER;
    wire [5:0] read_index = execute ? decoded_read_index : host_register[5:0];
    wire [5:0] shadow_index = execute ? trailing : host_register[5:0];

    wire [PES-1:0]        in_use;
    wire [LEVEL_BITS-1:0] level;
    wire                  freezes, wakes, wakes_all, gets_active, sets_active;

    ubichip_freeze_stack #(.PES(PES), .FREEZE_DEPTH(FREEZE_DEPTH), .LEVEL_BITS(LEVEL_BITS)) stack (
        .clock(clock), .start(start), .resume(resume), .host_pes(host_pes),
        .execute(execute), .op(op), .operand(operand),
        .overflows(freeze_overflows), .underflows(freeze_underflows),
        .count_in_use(count_in_use), .in_use(in_use),
        .level(level), .freezes(freezes), .wakes(wakes), .wakes_all(wakes_all),
        .gets_active(gets_active), .sets_active(sets_active)
    );

    wire reads_local = LOCAL_WORDS > 0 && execute && (op == `OP_LOADL || op == `OP_LOADX);
    wire writes_local = LOCAL_WORDS > 0 && execute && (op == `OP_STOREL || op == `OP_STOREX);
    wire local_is_indexed = op == `OP_LOADX || op == `OP_STOREX;

    // A PE adds 18 bits. A base that needs more gives way to one that is outside for every PE too.
    wire        base_is_near = &address[31:17] || ~|address[31:17];
    wire [17:0] local_base = base_is_near ? address[17:0] : 18'h10000;

    wire [PES-1:0] meet_condition, point_outside;
    assign raise_fault = raises ? meet_condition : 0;
    assign outside_local = reads_local || writes_local ? active & point_outside : 0;

    genvar n;
    generate
        for (n = 0; n < PES; n = n + 1) begin : pes
            localparam [31:0] NUMBER = n;

            ubichip_pe #(
                .REGISTERS(REGISTERS), .SHADOW_REGISTERS(SHADOW_REGISTERS), .LOCAL_WORDS(LOCAL_WORDS),
                .MULTIPLIER(MULTIPLIER), .BARREL_SHIFTER(BARREL_SHIFTER),
                .SATURATING_ADD(SATURATING_ADD), .LEVEL_BITS(LEVEL_BITS)
            ) pe (
                .clock(clock), .number(NUMBER[11:0]), .in_use(in_use[n]), .active(active[n]),
                .meets_condition(meet_condition[n]), .word(words[n*16 +: 16]),

                .word_from(word_from), .broadcast(operand[15:0]),
                .read_index(read_index), .write_index(leading), .shadow_index(shadow_index),
                .result_from(result_from), .negative(negative), .chained(chained),
                .is_signed(is_signed), .condition(condition),
                .writes_register(execute && writes_register), .writes_shadow(execute && writes_shadow),
                .writes_carry(execute && writes_carry), .writes_zero(execute && writes_zero),

                .level(level), .freezes(freezes), .wakes(wakes), .wakes_all(wakes_all),
                .gets_active(gets_active), .sets_active(sets_active),

                .takes_loaded(takes_loaded[n]), .loaded(loaded[n % LANES * 16 +: 16]),
                .reads_mark(reads_marks), .mark(marks[n]),

                .reads_local(reads_local), .writes_local(writes_local),
                .local_is_indexed(local_is_indexed), .local_base(local_base),
                .outside_local(point_outside[n])
            );
        end
    endgenerate

    // The last lanes of a bus that is wider than the array reach no PE.
    wire unused = &loaded;
endmodule
